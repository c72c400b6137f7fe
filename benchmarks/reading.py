"""Time reading a 200,000-vertex scan in each format, against trimesh, pyvista and Open3D.

    python benchmarks/reading.py [PART OF A FILE'S NAME]

The other libraries write the files, where one can. Each time is the least CPU time of several
reads in a warm process. A library counts only if it returns every triangle, or every point.
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import open3d
import pyvista
import trimesh
from functions import dome
from PIL import Image

from dsm.errors import DsmError
from dsm.interop import to_open3d, to_pyvista, to_trimesh
from dsm.io import read_mesh
from dsm.surface.mesh import Mesh

VERTICES = 448**2
TEXTURE_SIDE = 4096  # pixels
REPEATS = 7
PATIENCE_SECONDS = 1.0  # after which a reader is not tried again
ALLOWED_RATIO = 1.25


def writers(mesh: Mesh) -> Iterator[tuple[str, Callable[[str], object]]]:
    """Each file's name, and what writes it."""
    theirs, vtk = to_trimesh(mesh), to_pyvista(mesh)
    vtk.points = vtk.points.astype(np.float32)
    cloud = to_open3d(Mesh(mesh.vertices, np.empty((0, 3))))
    save = open3d.io.write_point_cloud
    for name in "binary.ply", "plain.obj", "binary.stl", "plain.glb", "plain.off":
        yield name, theirs.export
    yield "text.ply", lambda path: theirs.export(path, encoding="ascii")
    yield "quads-and-triangles.ply", mixed(vtk).save
    yield "text.stl", lambda path: theirs.export(path, file_type="stl_ascii")
    yield "textured.obj", lambda path: textured(mesh).export(path)
    yield "textured.glb", lambda path: textured(mesh).export(path)
    yield "binary.vtk", vtk.save
    yield "text.vtk", lambda path: vtk.save(path, binary=False)
    yield "zlib.vtp", vtk.save
    yield "base64.vtp", lambda path: vtk.save(path, compression=None)
    yield "text.vtp", lambda path: vtk.save(path, binary=False)
    yield "zlib.vtu", vtk.cast_to_unstructured_grid().save
    for name in "plain.dae", "plain.3mf":
        yield name, theirs.export
    yield "plain.wrl", lambda path: Path(path).write_text(vrml(mesh))
    for name in "cloud.ply", "cloud.xyz", "cloud-binary.pcd":
        yield name, lambda path: save(path, cloud)
    yield "cloud-text.pcd", lambda path: save(path, cloud, write_ascii=True)
    yield "cloud-lzf.pcd", lambda path: save(path, cloud, compressed=True)


def textured(mesh: Mesh) -> Any:
    """The mesh in trimesh, with a JPEG texture."""
    speckle = np.random.default_rng(0).integers(100, 200, (256, 256, 3), np.uint8)
    image = Image.fromarray(speckle).resize((TEXTURE_SIDE, TEXTURE_SIDE))
    image.format = "JPEG"
    theirs = to_trimesh(mesh)
    theirs.visual = trimesh.visual.TextureVisuals(mesh.vertices[:, :2] / 202 + 0.5, image=image)
    return theirs


def mixed(vtk: Any) -> Any:
    """The mesh in pyvista, with half of its pairs of triangles made quads."""
    pairs = vtk.regular_faces.reshape(-1, 6).tolist()
    is_quad = np.random.default_rng(0).random(len(pairs)) < 0.5
    faces = [
        [4, a, b, d, c] if quad else [3, a, b, c, 3, c, b, d]
        for (a, b, c, _, _, d), quad in zip(pairs, is_quad, strict=True)
    ]
    return pyvista.PolyData(vtk.points, np.concatenate(faces))


def vrml(mesh: Mesh) -> str:
    """The text of a VRML file."""
    points = "".join(f"{x:.6f} {y:.6f} {z:.6f},\n" for x, y, z in mesh.vertices.tolist())
    faces = "".join(f"{a}, {b}, {c}, -1,\n" for a, b, c in mesh.triangles.tolist())
    geometry = f"coord Coordinate {{ point [\n{points}] }} coordIndex [\n{faces}]"
    return f"#VRML V2.0 utf8\nShape {{ geometry IndexedFaceSet {{ {geometry} }} }}\n"


def by_dsm(path: Path, is_cloud: bool, colour: bool = False) -> int:
    mesh = read_mesh(path, colour)
    return len(mesh.vertices if is_cloud else mesh.triangles)


def by_trimesh(path: Path, is_cloud: bool) -> int:
    if path.suffix in (".vtk", ".vtu"):  # It would hand the file to meshio, which exits.
        return 0
    scene = trimesh.load_scene(path, process=False, skip_materials=True)
    return sum(len(part.vertices if is_cloud else part.faces) for part in scene.geometry.values())


def by_pyvista(path: Path, is_cloud: bool) -> int:
    found = pyvista.read(path)
    parts = found.recursive_iterator() if isinstance(found, pyvista.MultiBlock) else [found]
    if is_cloud:
        return sum(part.n_points for part in parts)
    cells = [p.GetPolys() if isinstance(p, pyvista.PolyData) else p.GetCells() for p in parts]
    return sum(each.GetNumberOfConnectivityIds() - 2 * each.GetNumberOfCells() for each in cells)


def by_open3d(path: Path, is_cloud: bool) -> int:
    if is_cloud:
        return len(open3d.io.read_point_cloud(str(path)).points)
    return len(open3d.io.read_triangle_mesh(str(path)).triangles)


def milliseconds(read: Callable[[Path, bool], int], path: Path, mesh: Mesh) -> float:
    """Infinite if the reader cannot read the file."""
    is_cloud, times = path.name.startswith("cloud"), []
    while len(times) < 2 or (len(times) < REPEATS and sum(times) < PATIENCE_SECONDS):
        start = time.process_time()
        try:
            count = read(path, is_cloud)
        except DsmError:
            raise
        except Exception:
            return np.inf
        times.append(time.process_time() - start)
        if count != len(mesh.vertices if is_cloud else mesh.triangles):
            return np.inf
    return 1000 * min(times)


def main() -> int:
    open3d.utility.set_verbosity_level(open3d.utility.VerbosityLevel.Error)
    os.environ["VTK_DEFAULT_OPENGL_WINDOW"] = "vtkOSOpenGLRenderWindow"  # For VRML with no GL.
    mesh, worst = dome(VERTICES), 0.0
    readers = [by_dsm, lambda *given: by_dsm(*given, True), by_trimesh, by_pyvista, by_open3d]
    print("| File | dsm | dsm, with colour | trimesh | pyvista | Open3D | Ratio |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name, write in writers(mesh):
            if sys.argv[1:] and not any(part in name for part in sys.argv[1:]):
                continue
            write(str(Path(folder, name)))
            times = [milliseconds(read, Path(folder, name), mesh) for read in readers]
            worst = max(worst, ratio := times[0] / min(times[2:]))
            cells = " | ".join(f"{each:.1f}" if each < np.inf else "" for each in times)
            print(f"| {name} | {cells} | {f'{ratio:.2f}' if ratio else ''} |", flush=True)
    return int(worst > ALLOWED_RATIO)


if __name__ == "__main__":
    sys.exit(main())

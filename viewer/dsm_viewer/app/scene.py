"""A scene: one thing to look at, for a browser, a notebook or a pyvista window."""

from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np

from dsm.arrays import Floats
from dsm.landmarks import Landmarks
from dsm.surface.mesh import Mesh, SurfacePoints
from dsm_viewer.figures.colour_maps import ColourMap
from dsm_viewer.figures.view import View
from dsm_viewer.web.page import app_page

NOTEBOOK_HEIGHT_PIXELS = 600
MODE_STEPS = 32767  # Modes travel as 16-bit integers: steps of under a micrometre on a face.
SHORT_INDEX_VERTICES = 65535


@dataclass(frozen=True, eq=False)
class Modes:
    """`moves` is (k, v, 3), for one standard deviation. `shares` are of the total variance.

    `marks` are the places of the scene's landmarks, which move with the surface.
    """

    moves: Floats
    shares: Floats
    marks: SurfacePoints | None = None


@dataclass(frozen=True, eq=False)
class Series:
    """Shapes along a slider, such as age: (f, v, 3) `vertices`, and a label for each frame."""

    name: str
    vertices: Floats
    labels: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Scene:
    """Something to look at. As the last line of a notebook's cell, it shows itself.

    With a `scan`, the `mesh` is that scan's fit. `upright` says that `view` is a face's front, and
    no guess. `mm` is the length of the mesh's unit, if known.
    """

    title: str
    mesh: Mesh
    view: View
    upright: bool
    mm: float | None = None
    landmarks: Landmarks | None = None
    maps: tuple[ColourMap, ...] = ()
    scan: Mesh | None = None
    modes: Modes | None = None
    series: Series | None = None
    note: str = ""

    def content(self) -> dict[str, object]:
        """The scene as the plain values and arrays that its page is sent."""
        origin, marks, series = self.view.centre, self.landmarks, self.series
        return {
            "title": self.title,
            "note": self.note,
            "view": view_content(self.view, self.upright),
            "mm": self.mm,
            "surface": surface_content(self.mesh, origin),
            "scan": self.scan and surface_content(self.scan, origin),
            "landmarks": marks and {"labels": marks.labels, "points": points_content(marks)},
            "maps": [vars(each) | {"values": each.values.astype(np.float32)} for each in self.maps],
            "modes": self.modes and _modes_content(self.modes),
            "series": series and vars(series) | {"vertices": _offsets(series.vertices, origin)},
        }

    def html(self) -> str:
        """An HTML page that shows the scene with no server or network. It holds the whole mesh."""
        return app_page("single", self.content())

    def plotter(self, **options: Any) -> Any:
        """A `pyvista.Plotter` with these options, whose `show` opens a window. Needs `desktop`."""
        from dsm_viewer.app.window import scene_plotter

        return scene_plotter(self, **options)

    def _repr_html_(self) -> str:
        size = f"width:100%;height:{NOTEBOOK_HEIGHT_PIXELS}px;border:0"
        allowed = "allow-scripts allow-downloads"
        return (
            f'<iframe sandbox="{allowed}" style="{size}" srcdoc="{escape(self.html())}"></iframe>'
        )


def view_content(view: View, upright: bool) -> dict[str, object]:
    """A camera, as web/viewport.js takes it."""
    rotation, centre = view.rotation.ravel().tolist(), view.centre.tolist()
    return {"rotation": rotation, "centre": centre, "extent": view.extent, "upright": upright}


def surface_content(mesh: Mesh, origin: Floats) -> dict[str, object]:
    """A mesh, as web/surface.js takes it. `origin` is near it, so single precision is enough."""
    vertices, triangles = _offsets(mesh.vertices, origin), mesh.triangles
    if not np.isfinite(vertices).all():
        finite = np.asarray(np.isfinite(vertices).all(axis=1))
        vertices[~finite], triangles = 0, triangles[finite[triangles].all(axis=1)]
    index = np.uint16 if len(vertices) <= SHORT_INDEX_VERTICES else np.uint32
    return {
        "origin": origin.tolist(),
        "vertices": vertices,
        "triangles": triangles.astype(index),
        "colours": mesh.colours,
    }


def points_content(landmarks: Landmarks) -> list[list[float] | None]:
    """Each point's coordinates, or None if it is not placed."""
    rows = zip(landmarks.points.tolist(), landmarks.placed, strict=True)
    return [point if placed else None for point, placed in rows]


def _offsets(points: Floats, origin: Floats) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        return (points - origin).astype(np.float32)


def _modes_content(modes: Modes) -> dict[str, object]:
    steps = np.abs(modes.moves).max(axis=(1, 2)) / MODE_STEPS
    counts = modes.moves / np.where(steps > 0, steps, 1)[:, None, None]
    marks = modes.marks
    return {
        "moves": np.rint(counts, out=counts).astype(np.int16),
        "steps": steps.tolist(),
        "shares": modes.shares.tolist(),
        "marks": marks and {"corners": marks.corners.tolist(), "weights": marks.weights.tolist()},
    }

"""Between a `Mesh` and the datasets of pyvista, which is imported only on use."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dsm.arrays import Colours
from dsm.io.meshes.polygons import Cells, cell_triangles, grid_triangles, offset_sizes
from dsm.io.meshes.vertex_values import VertexValues
from dsm.surface.mesh import Mesh


def to_polydata(mesh: Mesh, vertex_values: VertexValues) -> Any:
    """A `PolyData` with any colours as `RGB`, and then the values, in its `point_data`."""
    import pyvista

    faces = np.insert(mesh.triangles, 0, 3, axis=1).ravel() if len(mesh.triangles) else None
    polydata = pyvista.PolyData(mesh.vertices.copy(), faces)
    if mesh.colours is not None:
        polydata.point_data["RGB"] = mesh.colours.copy()
    polydata.point_data.update(vertex_values)
    return polydata


def dataset_triangles(dataset: Any) -> NDArray[Any]:
    """(t, 3) unchecked triangles of a `PolyData`, or of an `UnstructuredGrid` of surface cells."""
    if dataset.IsA("vtkPolyData"):
        return cell_triangles(_cells(dataset.GetPolys()), _cells(dataset.GetStrips()))
    if not dataset.n_cells:
        return np.empty((0, 3), np.int32)
    return grid_triangles(_cells(dataset.GetCells()), dataset.celltypes)


def dataset_colours(dataset: Any) -> Colours | None:
    """A copy of the first point data of three or four bytes."""
    for index in range(dataset.GetPointData().GetNumberOfArrays()):
        array = _array(dataset.GetPointData().GetArray(index))
        if array.dtype == np.uint8 and array.shape[1:] in ((3,), (4,)):
            return array[:, :3].copy()
    return None


def _cells(cells: Any) -> Cells:
    corners = _array(cells.GetConnectivityArray())
    return corners, offset_sizes(_array(cells.GetOffsetsArray())[1:], len(corners))


def _array(vtk_array: Any) -> NDArray[Any]:
    import pyvista

    return np.asarray(pyvista.convert_array(vtk_array))

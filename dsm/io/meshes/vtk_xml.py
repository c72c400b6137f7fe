"""VTK's XML PolyData (.vtp) and UnstructuredGrid (.vtu), read and written by VTK.

Only VTK's modules for data are imported, so no graphics library is needed.
"""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from html import escape
from typing import Any

import numpy as np

from dsm.io.files import Malformed, faults_as_damage
from dsm.io.meshes.polydata import dataset_colours, dataset_triangles, to_polydata
from dsm.io.meshes.polygons import triangle_mesh
from dsm.io.meshes.source import Source
from dsm.io.meshes.vertex_values import VertexValues, stored_vertices
from dsm.io.meshes.vtk_xml_checks import checked_file
from dsm.io.meshes.vtk_xml_text import as_binary
from dsm.surface.mesh import Mesh

_FIRST_ERROR = re.compile(r"(?s)ERROR: (?:.*?\(\w+\): )?([\w ,.\"-]{0,100})")
_MESSAGES_LOCK = threading.Lock()  # VTK has one place for the messages of all threads.


def parse_vtk_xml(data: bytes, source: Source) -> Mesh:
    """The mesh or point cloud in a VTP or VTU file."""
    dataset = _dataset(data)
    with faults_as_damage("VTK XML"), np.errstate(all="ignore"):
        mesh = triangle_mesh(np.array(dataset.points, float), dataset_triangles(dataset))
        return replace(mesh, colours=dataset_colours(dataset)) if source.colour else mesh


def vtp_space(data: bytes) -> str:
    """The field SPACE that Slicer puts in a VTP file: "RAS", "LPS", or "" if there is none."""
    space = _dataset(data).GetFieldData().GetAbstractArray("SPACE")
    return str(space.GetValue(0)) if space is not None and space.GetNumberOfValues() else ""


def encode_vtp(mesh: Mesh, vertex_values: VertexValues) -> bytes:
    """The bytes of a VTP file, whose point data are the values, and any colours as `RGB`."""
    from vtkmodules.vtkIOXML import vtkXMLPolyDataWriter

    # VTK writes names into its XML as they are.
    polydata = to_polydata(mesh, {escape(name): each for name, each in vertex_values.items()})
    polydata.points = stored_vertices(mesh)
    writer: Any = vtkXMLPolyDataWriter()
    writer.SetInputData(polydata)
    writer.SetDataModeToBinary()
    writer.SetCompressorTypeToNone()
    writer.SetHeaderTypeToUInt64()
    writer.SetIdTypeToInt32()
    writer.WriteToOutputStringOn()
    writer.Write()
    return str(writer.GetOutputString()).encode()


def _dataset(data: bytes) -> Any:
    file = checked_file(data)
    if all(array.get("format") == "ascii" for array in file.stored):
        with faults_as_damage("VTK XML"):
            data = as_binary(file)

    import pyvista
    from vtkmodules import vtkIOXML

    reader = getattr(vtkIOXML, f"vtkXML{file.root.attrib['type']}Reader")()
    reader.ReadFromInputStringOn()
    reader.SetInputString(data)
    with _errors_as_damage():
        reader.Update()
    return pyvista.wrap(reader.GetOutput(), validate=False)


@contextmanager
def _errors_as_damage() -> Iterator[None]:
    """Raise VTK's first error. Left alone, VTK prints it and goes on with what it has read."""
    import pyvista
    from vtkmodules.vtkCommonCore import vtkOutputWindow, vtkStringOutputWindow

    with _MESSAGES_LOCK, pyvista.vtk_verbosity("off"):
        usual, messages = vtkOutputWindow.GetInstance(), vtkStringOutputWindow()
        vtkOutputWindow.SetInstance(messages)
        try:
            yield
        finally:
            vtkOutputWindow.SetInstance(usual)
    if error := _FIRST_ERROR.search(str(messages.GetOutput())):
        raise Malformed(f"it is cut off or damaged ({error[1].strip(' .')})")

"""Scans, landmarks and tables on disk.

A format is one module with a function from a file's bytes to a `Mesh` or `Landmarks`, and one
entry in the table of `mesh_files` or `landmarks.reading`.
"""

from dsm.io.files import write_atomically
from dsm.io.landmarks.reading import (
    LANDMARK_SUFFIXES,
    NotLandmarks,
    landmark_stem,
    read_landmarks,
    read_specimens,
)
from dsm.io.landmarks.writing import write_landmarks, write_specimens
from dsm.io.meshes.mesh_files import (
    MESH_SUFFIXES,
    WRITTEN_MESH_SUFFIXES,
    read_mesh,
    read_vertex_values,
    write_mesh,
)
from dsm.io.statismo import write_statismo
from dsm.io.tables.reading import Table, read_table
from dsm.io.tables.writing import write_table

__all__ = [
    "LANDMARK_SUFFIXES",
    "MESH_SUFFIXES",
    "WRITTEN_MESH_SUFFIXES",
    "NotLandmarks",
    "Table",
    "landmark_stem",
    "read_landmarks",
    "read_mesh",
    "read_specimens",
    "read_table",
    "read_vertex_values",
    "write_atomically",
    "write_landmarks",
    "write_mesh",
    "write_specimens",
    "write_statismo",
    "write_table",
]

"""A shape model in the HDF5 layout, version 0.9, that Statismo and Scalismo read."""

import io
import json
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from dsm.arrays import Ints
from dsm.io.files import write_atomically
from dsm.landmarks import Landmarks
from dsm.surface.mesh import Mesh

if TYPE_CHECKING:
    from dsm.shape import ShapeModel

_REPRESENTER = {
    "name": "itkStandardMeshRepresenter",
    "version": "0.1",
    "datasetType": "POLYGON_MESH",
}


def write_statismo(
    path: str | Path, shape: "ShapeModel", triangles: Ints, landmarks: Landmarks
) -> None:
    """Write a shape model as HDF5 for Statismo and Scalismo. Its mean, with the (t, 3) `triangles`,
    is the reference mesh, and the `landmarks` lie on that.

    The landmarks are Scalismo's JSON, at `metadata/landmarks/json` as in the Basel Face Model.
    Nothing about any subject is written, and no time: the same model gives the same bytes.
    """
    import h5py

    mean = Mesh(shape.mean, triangles)
    named = zip(landmarks.labels, landmarks.points.tolist(), landmarks.placed, strict=True)
    listed = [{"id": label, "coordinates": point} for label, point, placed in named if placed]
    # Scalismo casts without converting, so each type and rank is the one that it expects.
    datasets = {
        "version/majorVersion": np.int32(0),
        "version/minorVersion": np.int32(9),
        "representer/points": mean.vertices.T.astype("<f4"),
        "representer/cells": mean.triangles.T.astype("<i4"),
        "model/mean": mean.vertices.ravel().astype("<f4"),
        "model/pcaBasis": shape.modes.reshape(-1, shape.mean.size).T.astype("<f4"),
        "model/pcaVariance": shape.variances.astype("<f4"),
        "model/noiseVariance": np.float32(0),
        "modelinfo/build-time": np.bytes_("not recorded"),
        "modelinfo/scores": np.zeros((1, 1), "<f4"),  # Statismo's way to say that there are none.
        "metadata/landmarks/json": np.bytes_(json.dumps(listed)),
    }
    content = io.BytesIO()
    with h5py.File(content, "w", libver="earliest") as file:
        for name, values in datasets.items():
            file.create_dataset(name, data=values, track_times=False)
        for name, text in _REPRESENTER.items():
            file["representer"].attrs[name] = np.bytes_(text)
    write_atomically(path, content.getvalue())

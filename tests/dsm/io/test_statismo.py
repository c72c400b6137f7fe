import json

import h5py
import numpy as np

from dsm.io.statismo import write_statismo
from dsm.landmarks import Landmarks
from dsm.shape import pca

TRIANGLES = np.array([[0, 1, 2], [2, 1, 3], [4, 3, 1], [0, 2, 4]])


def test_statismos_formula_gives_our_instance_from_the_types_that_scalismo_expects(tmp_path):
    shape = pca(np.random.default_rng(0).normal(size=(7, 5, 3))).leading(2)
    landmarks = Landmarks(("tip é", "lost"), [shape.mean[1], [np.nan] * 3])
    for name in "a.h5", "b.h5":
        write_statismo(tmp_path / name, shape, TRIANGLES, landmarks)
    assert (tmp_path / "a.h5").read_bytes() == (tmp_path / "b.h5").read_bytes()
    with h5py.File(tmp_path / "a.h5") as file:
        model = {name: values[()] for name, values in file["model"].items()}
        instance = model["mean"] + model["pcaBasis"] @ (np.sqrt(model["pcaVariance"]) * [1, -2])
        np.testing.assert_allclose(instance.reshape(-1, 3), shape.instance([1, -2]), atol=1e-5)
        np.testing.assert_allclose(file["representer/points"], shape.mean.T, atol=1e-6)
        assert (file["representer/cells"][()] == TRIANGLES.T).all()
        assert {values.dtype.name for values in model.values()} == {"float32"}
        assert file["representer/cells"].dtype == file["version/minorVersion"].dtype == np.int32
        assert file["representer"].attrs["datasetType"] == b"POLYGON_MESH"
        listed = json.loads(file["metadata/landmarks/json"][()])
        assert listed == [{"id": "tip é", "coordinates": shape.mean[1].tolist()}]

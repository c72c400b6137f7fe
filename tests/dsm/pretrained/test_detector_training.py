"""The detector's examples are labelled truly, and what is trained is what runs."""

from itertools import islice

import numpy as np
import pytest

from dsm.arrays import lengths
from dsm.features.face import find_features
from dsm.features.front_view import CHANNELS, COLUMNS, LEFT_EYE, ROWS, from_pixels
from dsm.features.labels import LEFT_EYE_POINTS
from dsm.features.network import heatmap_logits
from dsm.pretrained.detector.examples import examples, mean_points
from dsm.surface.mesh import Mesh


def as_mesh(example):
    places = from_pixels(np.dstack(np.meshgrid(range(COLUMNS), range(ROWS))))
    index = np.arange(ROWS * COLUMNS).reshape(ROWS, COLUMNS)
    a, b, c, d = index[:-1, :-1], index[1:, :-1], index[:-1, 1:], index[1:, 1:]
    triangles = np.stack([a, b, c, b, d, c], axis=-1).reshape(-1, 3)
    return Mesh(
        np.dstack([places, example.depth]).reshape(-1, 3),
        triangles[example.seen.ravel()[triangles].all(axis=1)],
        (255 * example.colours).astype(np.uint8).reshape(-1, 3),
    )


def test_the_weights_agree_with_the_labels_of_new_examples():
    errors, doubts = [], []
    for example in islice(examples(np.random.default_rng(77)), 12):
        found = find_features(as_mesh(example), mean_points())
        errors += list(lengths(found.points[:, :2] - from_pixels(example.places))[~example.hidden])
        doubts += list(found.confidence[example.hidden] < 0.5)
    assert np.nanmedian(errors) < 0.8
    assert np.mean(doubts) > 0.7


def test_a_trained_network_gives_the_same_heatmaps_in_numpy():
    torch = pytest.importorskip("torch", reason="needs the extra training")
    from dsm.pretrained.detector.batches import make_store
    from dsm.pretrained.detector.network import Network
    from dsm.pretrained.detector.training import train

    rng, network = np.random.default_rng(0), Network(len(LEFT_EYE_POINTS))
    train(network, make_store(2, rng), LEFT_EYE, LEFT_EYE_POINTS, 2, 1.0, rng)
    pictures = rng.normal(size=(2, 32, 32, CHANNELS)).astype(np.float32)
    expected = network.eval()(torch.from_numpy(pictures).permute(0, 3, 1, 2)).detach().numpy()
    found = heatmap_logits(network.weights("eye"), "eye", pictures)
    np.testing.assert_allclose(found, expected, atol=0.02)

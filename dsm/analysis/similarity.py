"""The graph that joins each signature to the one most like it."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from dsm.analysis.components import mode_scores, principal_modes
from dsm.analysis.sample import blocks
from dsm.arrays import Floats, Ints, unit


@dataclass(frozen=True, eq=False)
class SignatureGraph:
    """For each signature: the `nearest` of another person, their cosine, and its linked cluster.

    `layout` is (s, 2): the first two principal components of the signatures' directions.
    """

    nearest: Ints
    cosines: Floats
    clusters: Ints
    layout: Floats


def signature_graph(z: Floats, people: Ints) -> SignatureGraph:
    """Link the (s, v) signatures of three or more people by pattern, whatever their strength."""
    directions, count = unit(np.nan_to_num(z)), len(z)
    nearest, cosines = np.empty(count, int), np.empty(count)
    for rows in blocks(count):
        alike = np.where(people[rows, None] == people, -np.inf, directions[rows] @ directions.T)
        nearest[rows], cosines[rows] = alike.argmax(axis=1), alike.max(axis=1)
    links = sparse.coo_array((np.ones(count), (np.arange(count), nearest)), (count, count))
    model = principal_modes(directions[..., None], np.arange(count), 10).leading(2)
    layout = np.zeros((count, 2))
    if len(model.modes):
        layout[:, : len(model.modes)] = mode_scores(model, directions[..., None])
    return SignatureGraph(nearest, cosines, connected_components(links, directed=False)[1], layout)

"""The graph that joins each signature to the one most like it."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from dsm.analysis.components import SOUGHT_MODES, mode_scores, principal_modes
from dsm.analysis.sample import BLOCK_SCANS, blocks
from dsm.arrays import Floats, Ints, unit


@dataclass(frozen=True, eq=False)
class SignatureGraph:
    """Each signature's (s,) `nearest` of another person, their `cosines`, and linked `clusters`.

    `layout` is (s, 2): the first two principal components of the signatures' directions.
    """

    nearest: Ints
    cosines: Floats
    clusters: Ints
    layout: Floats


def signature_graph(z: Floats, people: Ints) -> SignatureGraph:
    """Link the (s, v) z-scores of three or more (s,) `people` by pattern, whatever its strength."""
    directions, count = unit(np.nan_to_num(z)), len(z)
    nearest, cosines = np.empty(count, int), np.empty(count)
    for rows in blocks(count, BLOCK_SCANS):
        alike = np.where(people[rows, None] == people, -np.inf, directions[rows] @ directions.T)
        nearest[rows], cosines[rows] = alike.argmax(axis=1), alike.max(axis=1)
    links = sparse.coo_array((np.ones(count), (np.arange(count), nearest)), (count, count))
    model = principal_modes(directions[..., None], np.arange(count), SOUGHT_MODES).leading(2)
    layout = np.zeros((count, 2))
    if len(model.modes):
        layout[:, : len(model.modes)] = mode_scores(model, directions[..., None])
    return SignatureGraph(nearest, cosines, connected_components(links, directed=False)[1], layout)

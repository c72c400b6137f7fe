"""The principal components of registered shapes, however many there are."""

from collections.abc import Callable, Iterator

import numpy as np

from dsm.arrays import Floats
from dsm.building.classic import align_dense, principal_components, share_with_size
from dsm.shape import Quality, ShapeModel, pca, procrustes, quality
from dsm.shape.streaming import streamed_pca

HELD_NUMBERS = 15_000_000  # of shapes in memory: 700 of 7,000 vertices
LEAST_HELD = 200  # shapes
STREAMED_MODES = 400
BLOCK_SHAPES = 100


def shape_statistics(
    shape_of: Callable[[int], Floats], count: int, reference: Floats
) -> tuple[ShapeModel, Quality]:
    """The model of `count` (v, 3) shapes, which faces as the `reference` does, and its curves.

    Shapes are asked for by index, and only so many are held at once.
    """
    held = min(count, max(HELD_NUMBERS // reference.size, LEAST_HELD))
    aligned = align_dense(np.array([shape_of(i * count // held) for i in range(held)]))
    aligned = aligned @ procrustes(aligned.mean(axis=0), reference).rotation.T
    if held == count:
        return principal_components(aligned), quality(aligned)
    guess = pca(aligned).leading(STREAMED_MODES)

    def blocks() -> Iterator[Floats]:
        for part in np.array_split(np.arange(count), count // BLOCK_SHAPES):
            yield np.array([procrustes(s, guess.mean)(s) for s in map(shape_of, part)])

    return streamed_pca(blocks, guess).truncate(share_with_size(aligned)), quality(aligned)

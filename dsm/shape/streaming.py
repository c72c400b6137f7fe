"""PCA of more shapes than fit in memory."""

from collections.abc import Callable, Iterable

import numpy as np

from dsm.arrays import Floats
from dsm.shape.model import ShapeModel, pca


def streamed_pca(blocks: Callable[[], Iterable[Floats]], guess: ShapeModel) -> ShapeModel:
    """The model of all the aligned shapes that each call of `blocks` yields, as (s, n, d) arrays.

    `guess` is the model of a sample of them. One pass turns its modes towards those of all the
    shapes (a step of subspace iteration), and a second finds the modes within that span.
    """
    origin, axes = guess.mean.ravel(), guess.modes.reshape(len(guess.modes), -1)
    count, squares, total, turned = 0, 0.0, np.zeros_like(origin), np.zeros_like(axes)
    for block in blocks():
        offsets = block.reshape(len(block), -1) - origin
        count, squares = count + len(block), squares + float(np.vdot(offsets, offsets))
        total += offsets.sum(axis=0)
        turned += (axes @ offsets.T) @ offsets
    shift = total / count
    axes = np.linalg.qr((turned - count * np.outer(axes @ shift, shift)).T)[0].T
    scores = [(block.reshape(len(block), -1) - origin) @ axes.T for block in blocks()]
    inner = pca(np.concatenate(scores)[..., None])
    modes = (inner.modes[..., 0] @ axes).reshape(-1, *guess.mean.shape)
    modes[np.einsum("knd,knd->k", modes, guess.modes[: len(modes)]) < 0] *= -1
    variance = (squares - count * float(shift @ shift)) / (count - 1)
    return ShapeModel((origin + shift).reshape(guess.mean.shape), modes, inner.deviations, variance)

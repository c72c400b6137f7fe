"""A model that places landmarks on pictures, and its training."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dsm.arrays import Floats
from dsm.errors import BuildError
from dsm.image.frame import RADIUS, learn_shape_model, mirror_order
from dsm.image.models.aam import ActiveAppearance, learn_aam
from dsm.image.models.asm import ActiveShape, learn_asm
from dsm.image.models.cascade import Cascade, learn_cascade
from dsm.image.models.examples import Example, cut_example
from dsm.image.models.finder import Finder, learn_finder
from dsm.image.pixels import as_colour, as_grey
from dsm.shape import ShapeModel

Fitter = Cascade | ActiveAppearance | ActiveShape

LEARNERS: dict[str, Callable[[ShapeModel, Sequence[Sequence[Example]]], Fitter]] = {
    "cascade": learn_cascade,
    "aam": learn_aam,
    "asm": learn_asm,
}
FEWEST_PICTURES = 3
MOST_PICTURES = 10_000
MOST_POINTS = 1_000
THINNEST = 0.01 * RADIUS  # a mean shape narrower than this is a line
LEAST_LIKENESS = 0.1  # among the training pictures; unrelated patches give 0


@dataclass(frozen=True, eq=False)
class ImageModel:
    """A trained model that places the points named by `labels`. `shape` is their `ShapeModel`,
    `fitter` moves them home, and `finder` finds and judges the object. `colour` says whether the
    fitter reads colours.
    """

    kind: str
    labels: tuple[str, ...]
    colour: bool
    shape: ShapeModel
    fitter: Fitter
    finder: Finder


def train(
    images: Iterable[ArrayLike],
    shapes: ArrayLike,
    *,
    kind: str = "cascade",
    labels: Sequence[str] | None = None,
    colour: bool = False,
    mirror: bool = True,
) -> ImageModel:
    """Learn an `ImageModel` from pictures and their (s, n, 2) landmarks, or raise BuildError.
    `kind` is "cascade" (after Xiong and De la Torre 2013), the most accurate, "aam" or "asm"
    (Cootes et al. 2001 and 1995). An AAM can be in `colour`. With `mirror`, an object that is the
    same on its left and right is also learned from its mirror images.

    `images` is read once, and only a small window of each is kept.
    """
    if kind not in LEARNERS:
        raise ValueError(f"the kind must be one of {', '.join(LEARNERS)}, not {kind!r}")
    if colour and kind != "aam":
        raise BuildError("Only the kind aam can be trained in colour.")
    points = _checked(shapes)
    names = tuple(labels or map(str, range(1, points.shape[1] + 1)))
    if len(set(names)) != points.shape[1] or len(names) != points.shape[1]:
        raise ValueError(f"give {points.shape[1]} different labels, one for each point")

    shape = learn_shape_model(points)
    if np.linalg.svd(shape.mean, compute_uv=False)[1] < THINNEST * np.sqrt(len(names)):
        raise BuildError("The landmarks lie in one line. Add a point to one side of it.")
    order = mirror_order(shape.mean) if mirror else None
    if order is not None:
        shape = learn_shape_model(np.concatenate([points, points[:, order] * [-1, 1]]))
    if not len(shape.modes):
        raise BuildError("The landmarks have the same shape in every picture: nothing varies.")

    convert, examples = as_colour if colour else as_grey, []
    for image, each in zip(images, points, strict=True):
        example = cut_example(convert(image), shape.mean, each)
        examples.append([example] if order is None else [example, example.mirrored(order)])
    finder = learn_finder(shape.mean, examples)
    if not finder.usual > LEAST_LIKENESS:
        raise BuildError(
            "The pictures have nothing in common at their landmarks. Check that the points are "
            "x, y in pixels from the top left corner."
        )
    return ImageModel(kind, names, colour, shape, LEARNERS[kind](shape, examples), finder)


def _checked(shapes: ArrayLike) -> Floats:
    points = np.asarray(shapes, dtype=float)
    if not FEWEST_PICTURES <= len(points) <= MOST_PICTURES:
        raise BuildError(
            f"Training takes {FEWEST_PICTURES} to {MOST_PICTURES:,} pictures with landmarks, "
            f"not {len(points):,}."
        )
    if points.ndim != 3 or points.shape[2] != 2:
        raise ValueError(f"shapes must have shape (s, n, 2), not {points.shape}")
    if not 3 <= points.shape[1] <= MOST_POINTS:
        raise BuildError(f"A picture needs 3 to {MOST_POINTS:,} landmarks, not {points.shape[1]}.")
    usable = np.isfinite(points).all(axis=(1, 2)) & np.ptp(points, axis=1).any(axis=1)
    if not usable.all():
        raise BuildError(f"The points of picture {usable.argmin() + 1} are missing or coincide.")
    return points

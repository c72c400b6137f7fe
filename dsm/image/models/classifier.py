"""Telling classes, such as expressions, apart by fitted parameters: a linear discriminant."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from dsm.arrays import Floats, Ints, as_points, group_means
from dsm.errors import BuildError
from dsm.image.frame import in_frame, learn_shape_model

MOST_FOLDS = 100
MOST_CLASSES = 100
LEAST_SHRINKAGE = 0.01
LEAST_VARIANCE = 1e-12  # within classes, in the parameters' unit squared


@dataclass(frozen=True, eq=False)
class Classifier:
    """A linear discriminant: each of the `classes` scores parameters @ weights + offsets."""

    classes: tuple[str, ...]
    weights: Floats
    offsets: Floats

    def probabilities(self, parameters: ArrayLike) -> Floats:
        """(s, classes) chances for (s, k) parameters, if all classes are equally common."""
        return np.asarray(softmax(as_points(parameters) @ self.weights + self.offsets, axis=1))

    def predict(self, parameters: ArrayLike) -> list[str]:
        """The likeliest class of each row."""
        return [self.classes[index] for index in self.probabilities(parameters).argmax(axis=1)]


def shape_parameters(shapes: ArrayLike) -> Floats:
    """(s, k) principal component scores of (s, n, 2) shapes, free of position, angle and size."""
    points = np.asarray(shapes, dtype=float)
    model = learn_shape_model(points)
    aligned = [in_frame(model.mean, shape) for shape in points]
    return model.coefficients(aligned) * model.deviations


def learn_classifier(parameters: ArrayLike, labels: Sequence[str]) -> Classifier:
    """Learn a linear discriminant from (s, k) parameters in one unit, with a label for each row.
    The classes share a covariance, shrunk as Chen, Wiesel, Eldar and Hero (2010) advise.
    """
    x = as_points(parameters, "parameters")
    classes, which = np.unique(labels, return_inverse=True)
    if len(which) != len(x) or not np.isfinite(x).all():
        raise ValueError("give finite parameters, and one label for each row")
    if not 2 <= len(classes) <= MOST_CLASSES:
        raise BuildError(f"A classifier needs 2 to {MOST_CLASSES} classes, not {len(classes)}.")
    if not x.shape[1]:
        raise BuildError("The shapes are all the same, so nothing tells the classes apart.")
    means = group_means(which, x)
    within = x - means[which]
    if np.square(within).mean() < LEAST_VARIANCE:  # no covariance to learn: the nearest mean wins
        weights = means.T / LEAST_VARIANCE
        offsets = -(means * weights.T).sum(axis=1) / 2
    else:
        weights, offsets = _discriminant(x, which, within)
    return Classifier(tuple(map(str, classes)), weights, offsets)


def _discriminant(x: Floats, which: Ints, within: Floats) -> tuple[Floats, Floats]:
    """The weights and offsets for equal priors. `within` is each row less its class's mean."""
    from sklearn.covariance import OAS
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    shrinkage = OAS(store_precision=False, assume_centered=True).fit(within).shrinkage_
    lda = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=max(shrinkage, LEAST_SHRINKAGE))
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of classes with one row
        lda.fit(x, which)  # its priors also weight the covariance, so they are taken out after
    weights, offsets = lda.coef_.T, lda.intercept_
    if len(lda.classes_) == 2:  # it gives the second class's score less the first's
        weights, offsets = weights * [-0.5, 0.5], offsets * [-0.5, 0.5]
    return weights, offsets - np.log(lda.priors_)


def leave_people_out(
    parameters: ArrayLike, labels: Sequence[str], people: Sequence[str]
) -> list[str]:
    """The class of each row of (s, k) parameters, by a classifier that has seen no row of the same
    person. More than 100 people are left out in 100 groups.
    """
    x, known = as_points(parameters, "parameters"), np.array(labels)
    person = np.unique(people, return_inverse=True)[1]
    for label in np.unique(known):
        if len(set(person[known == label])) < 2:
            raise BuildError(
                f"Only one person has the class {str(label)!r}. Each needs two or more."
            )
    predicted = known.copy()
    for fold in np.unique(person % MOST_FOLDS):
        out = person % MOST_FOLDS == fold
        predicted[out] = learn_classifier(x[~out], known[~out].tolist()).predict(x[out])
    return list(map(str, predicted))

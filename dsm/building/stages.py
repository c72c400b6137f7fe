"""A build's three stages: learn a template, register every scan to it, and model the shapes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dsm.arrays import Floats
from dsm.building import classic
from dsm.building.first_fits import first_fits, landmarks_of, with_extra_labels
from dsm.building.learning import ROUNDS, learn_prior
from dsm.building.start import first_template
from dsm.building.trimming import trimmed_template
from dsm.errors import BuildError, FitError
from dsm.fitting.fitter import Method, with_vertices
from dsm.fitting.registrar import Registrar
from dsm.fitting.registration import Registration
from dsm.fitting.scan import PreparedScan
from dsm.fitting.solve import FIRST_LEVELS, LEVELS
from dsm.model.dense_surface_model import DenseSurfaceModel
from dsm.model.prior import LEARNED_MODES, make_prior, smoothness_for
from dsm.model.template import Template
from dsm.parallel import Progress, Threads, silent
from dsm.scan import Scan
from dsm.shape import pca, procrustes, quality
from dsm.shape.streaming import streamed_pca

LEARNING_SCANS = 200  # more are sampled evenly; every scan still counts in the statistics
LEAST_SCANS = 2
HELD_NUMBERS = 15_000_000  # of shapes in memory: 700 of 7,000 vertices
STREAMED_MODES = 400
BLOCK_SHAPES = 100


def learning_sample(count: int, method: Method) -> list[int]:
    """Which of so many scans a template is learned from."""
    return _evenly(count, count if method == "classic" else LEARNING_SCANS)


def _evenly(count: int, most: int) -> list[int]:
    return [i * count // min(count, most) for i in range(min(count, most))]


def learn_template(
    scans: Sequence[Scan],
    base: Scan | None,
    start: Template | None,
    method: Method,
    threads: Threads,
    progress: Progress = silent,
) -> Template:
    """Stage 1. Scans that cannot be read or fitted are passed over."""
    scans = [scans[i] for i in learning_sample(len(scans), method)]
    advance = progress("Preparing the base mesh", 1)
    template = first_template(scans, base, start, threads)
    advance()
    fits = first_fits(template, scans, method == "default", threads, progress)
    if len(fits) < LEAST_SCANS:
        return template
    if method == "classic":
        labelled = with_extra_labels(template, fits)
        return trimmed_template(labelled, template.labels, fits, threads, progress)
    advance = progress("Learning the correspondence", ROUNDS + 1)
    examples = [fit.example for fit in fits if fit.example]
    prior, marks = learn_prior(
        template.prior, template.surface_landmarks, examples, threads, advance
    )
    return replace(with_extra_labels(replace(template, surface_landmarks=marks), fits), prior=prior)


@dataclass(frozen=True, eq=False)
class Enroller:
    """Stage 2: registers a build's scans to its template."""

    template: Template
    method: Method

    def register(self, surface: PreparedScan, scan: Scan) -> Registration:
        """The classic method uses the default one to vet the landmarks and supply missing ones."""
        attempt = self._registrar.best_attempt(surface, scan.landmarks, scan.units)
        result, surface = self._registrar.conclude(attempt, scan.landmarks), attempt.scan
        if self.method == "default" or result.status == "failed":
            return result
        mean = self.template.prior.surface
        clicks = landmarks_of(attempt, self.template)
        marks = self.template.landmarks(mean.vertices).points
        try:
            warped = classic.warp_onto_mean(surface.tree.mesh, clicks, marks)
        except ValueError as error:
            raise FitError(f"its landmarks give no thin-plate spline: {error}") from error
        vertices = classic.resample(mean, warped, surface.tree.mesh)[0]
        return with_vertices(result, vertices, self.template, surface)

    @cached_property
    def _registrar(self) -> Registrar:
        return Registrar(self.template, LEVELS if self.method == "default" else FIRST_LEVELS)


def model_shapes(
    template: Template, shape_of: Callable[[int], Floats], count: int, method: Method
) -> DenseSurfaceModel:
    """Stage 3: the model of `count` registered (v, 3) shapes, in mm. It faces as the base does.

    Shapes are asked for by index, and only so many are held at once.
    """
    if count < LEAST_SCANS:
        raise BuildError(f"A model needs {LEAST_SCANS} registered scans, and has {count}.")
    surface = template.prior.surface
    held = _evenly(count, max(HELD_NUMBERS // surface.vertices.size, LEARNING_SCANS))
    aligned = classic.align_dense(np.array([shape_of(i) for i in held]))
    aligned = aligned @ procrustes(aligned.mean(axis=0), surface.vertices).rotation.T
    if len(held) == count:
        shape = classic.principal_components(aligned)
    else:
        guess = pca(aligned).leading(STREAMED_MODES)

        def blocks() -> Iterator[Floats]:
            for part in np.array_split(np.arange(count), count // BLOCK_SHAPES):
                yield np.array([procrustes(s, guess.mean)(s) for s in map(shape_of, part)])

        shape = streamed_pca(blocks, guess).truncate(classic.share_with_size(aligned))
    if method == "classic":
        some = shape.leading(LEARNED_MODES)
        learned = some.modes * some.deviations[:, None, None]
        prior = make_prior(surface.with_vertices(shape.mean), learned, smoothness_for(count))
        template = replace(template, prior=prior)
    source = f"{count} scans, by the {method} method"
    return DenseSurfaceModel(template, shape, quality(aligned), source, shape.modes[:0])

"""All that differs between the default build and the classic one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from dsm.building import classic_stages
from dsm.building.first_fits import FirstFit
from dsm.building.learning import groupwise_template
from dsm.fitting.fit import Registrar
from dsm.fitting.fitter import Method
from dsm.fitting.source import Source
from dsm.model.template import Template
from dsm.parallel import Progress, Threads
from dsm.shape import ShapeModel


@dataclass(frozen=True)
class BuildMethod:
    """How to `learn` a template from first fits, and the `registrar` that lays it on each scan.

    `held_scans` is the most that it learns from, in memory; None if it reads them all in turn.
    `for_model` gives the template that is saved with the model of so many scans.
    """

    name: Method
    held_scans: int | None
    learn: Callable[[Template, Sequence[FirstFit], Threads, Progress], Template]
    registrar: Callable[[Template], Registrar]
    for_model: Callable[[Template, ShapeModel, int], Template]


METHODS: dict[Method, BuildMethod] = {
    "default": BuildMethod(
        name="default",
        held_scans=200,
        learn=groupwise_template,
        registrar=lambda template: Registrar(Source(template)),
        for_model=lambda template, shape, count: template,
    ),
    "classic": BuildMethod(
        name="classic",
        held_scans=None,
        learn=classic_stages.trimmed_template,
        registrar=classic_stages.resampler,
        for_model=classic_stages.with_learned_prior,
    ),
}

"""The built-in model, which needs no scans and no download."""

from functools import cache

from dsm.model.dense_surface_model import DenseSurfaceModel
from dsm.pretrained.cache import cached


@cache
def builtin_model() -> DenseSurfaceModel:
    """The sculpted head's population. It is made on first use, in a few seconds."""
    return cached("built-in", _make)


def _make() -> DenseSurfaceModel:
    from dsm.pretrained.sculpted import sculpted_model  # slow to import, and rarely needed

    return sculpted_model()

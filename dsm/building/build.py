"""Building a model from scans, in memory."""

from collections.abc import Iterable
from dataclasses import dataclass

from dsm.building.stages import Enroller, learn_template, model_shapes
from dsm.errors import DsmError
from dsm.fitting.fitter import Method, check_method, described
from dsm.fitting.registration import Fit, Registration
from dsm.fitting.scan import prepare
from dsm.model.dense_surface_model import DenseSurfaceModel
from dsm.parallel import Progress, core_count, silent, threads
from dsm.scan import Scan


@dataclass(frozen=True, eq=False)
class Build:
    """The `model`, and by each scan's position in the input its fit or the reason it failed."""

    model: DenseSurfaceModel
    fits: dict[int, Fit]
    failures: dict[int, str]


def build(
    scans: Iterable[object],
    base: object = None,
    *,
    start: DenseSurfaceModel | None = None,
    method: Method = "default",
    jobs: int | None = None,
    progress: Progress = silent,
) -> Build:
    """Build a model. Each of the `scans`, and the `base`, is a `Scan` or just a surface.

    The model has the vertices of `base`, or else of the model `start`, or of a remeshed scan if
    any has landmarks, or of the built-in model. Failed scans stay out of it.
    """
    check_method(method)
    given = [Scan.of(scan) for scan in scans]
    with threads(jobs or core_count()) as pool:
        template = learn_template(
            given,
            None if base is None else Scan.of(base),
            start.template if start else None,
            method,
            pool,
            progress,
        )
        enroller, advance = Enroller(template, method), progress("Registering", len(given))

        def register(scan: Scan) -> Registration | str:
            try:
                result = enroller.register(prepare(scan.mesh()), scan)
            except DsmError as error:
                return str(error)
            finally:
                advance()
            return result.reason if result.status == "failed" else result

        results = dict(enumerate(pool.map(register, given)))
        good = {i: result for i, result in results.items() if isinstance(result, Registration)}
        shapes = list(good.values())
        model = model_shapes(template, lambda i: shapes[i].vertices_mm, len(shapes), method)
        fits = {i: described(result, model) for i, result in good.items()}
    return Build(model, fits, {i: why for i, why in results.items() if isinstance(why, str)})

"""The main job in one call."""

from functools import lru_cache
from pathlib import Path

from dsm.errors import ReadError
from dsm.fitting.fitter import Fitter, Method
from dsm.fitting.registration import Fit
from dsm.io import read_landmarks
from dsm.landmarks import Landmarks
from dsm.model.dense_surface_model import DenseSurfaceModel
from dsm.model.file import read_model
from dsm.parallel import Progress, silent
from dsm.pretrained.builtin import builtin_model
from dsm.scan import Scan
from dsm.units import Units

BUILT_IN = "built-in"
ICT = "ict"


def load_model(source: str | Path = BUILT_IN, progress: Progress = silent) -> DenseSurfaceModel:
    """The model in a .dsm file, or "built-in", or "ict", which is downloaded on first use."""
    if source == BUILT_IN:
        return builtin_model()
    if source == ICT:
        from dsm.pretrained.ict import ict_model

        return ict_model(progress)
    if Path(source).suffix.lower() != ".dsm":
        inside = Path(source, "model.dsm")
        advice = f"{inside}" if inside.is_file() else f"a .dsm file, {BUILT_IN} or {ICT}"
        raise ReadError(f"{source} is not a model: give {advice}.")
    return read_model(source)


def fit(
    scan: object,
    model: DenseSurfaceModel | str | Path = BUILT_IN,
    *,
    landmarks: Landmarks | str | Path | None = None,
    units: Units | None = None,
    method: Method = "default",
) -> Fit:
    """Register a scan: a path, arrays, a `Scan`, or a trimesh, pyvista or Open3D mesh.

    Check the result's `status`. A scan that cannot be fitted at all raises `DsmError`.
    """
    given = Scan.of(scan)
    if isinstance(landmarks, str | Path):
        landmarks = read_landmarks(landmarks)
    given = Scan(given.surface, landmarks or given.landmarks, units or given.units)
    if not isinstance(model, DenseSurfaceModel):
        model = load_model(model)
    return _fitter(model, method).fit(given)


_fitter = lru_cache(maxsize=2)(Fitter)  # a loop over scans sets each model up once

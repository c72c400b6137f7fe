"""`dsm image fit`: a folder of pictures to landmarks."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from dsm.image import ImageFit, ImageModel, fit, load_model
from dsm.landmarks import Landmarks
from dsm_pipelines.errors import CannotStart
from dsm_pipelines.image.batch import Finding, ImageRun, run_batch
from dsm_pipelines.image.landmarks import in_order, points_of
from dsm_pipelines.study.entries import Entry
from dsm_pipelines.study.hashes import content_of
from dsm_pipelines.study.paths import real_path
from dsm_pipelines.study.summary import Outcome

FIGURES = ("likeness", "iterations")


def fit_images(run: ImageRun, source: Path) -> Outcome:
    """Fit the model in the file `source` to each picture."""
    method = _Fitter(model_for(run.output, source), run.starts is not None)
    options = {"command": "image fit", "model": content_of(source)}
    return run_batch(run, method, options, FIGURES)


def model_for(output: Path, source: Path) -> ImageModel:
    """Load a model, unless it lies where a study keeps, and may remove, its own."""
    if real_path(source) == real_path(output / "model.dsm"):
        raise CannotStart(f"The results would replace {source}. Give another folder to -o.")
    return load_model(source)


def finding_of(model: ImageModel, result: ImageFit) -> Finding:
    """A fit, as it is written."""
    figures = {"likeness": result.likeness, "iterations": result.iterations}
    landmarks, b = Landmarks(model.labels, result.points), result.coefficients.tolist()
    return Finding(result.status, result.reason, figures, landmarks, coefficients=b)


@dataclass(frozen=True, eq=False)
class _Fitter:
    model: ImageModel
    has_starts: bool

    def __call__(self, entry: Entry, image: NDArray[Any]) -> Finding:
        start = in_order(points_of(entry), self.model.labels) if self.has_starts else None
        return finding_of(self.model, fit(self.model, image, start))

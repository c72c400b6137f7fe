"""`dsm image modes`: pictures and a table of what a model has learned."""

from pathlib import Path

import numpy as np

from dsm.image import ActiveAppearance
from dsm.image.image_file import write_image
from dsm.io import write_table
from dsm_pipelines.image.fit import model_for
from dsm_pipelines.image.folder import ImageStudy
from dsm_pipelines.study.hashes import content_of
from dsm_pipelines.study.lock import lock_study
from dsm_viewer.figures.image_modes import appearance_modes, shape_modes


def write_modes(source: Path, output: Path, count: int = 4, overwrite: bool = False) -> list[Path]:
    """Picture the first `count` modes of the model in the file `source`. Returns the files."""
    model = model_for(output, source)
    sheets = {output / "shape-modes.png": shape_modes(model.shape, count)}
    if isinstance(model.fitter, ActiveAppearance):
        sheets[output / "appearance-modes.png"] = appearance_modes(model.fitter.appearance, count)
    options, shares = {"command": "image modes", "model": content_of(source)}, model.shape.shares
    with lock_study(ImageStudy(output), options, [], overwrite):
        for path, sheet in sheets.items():
            write_image(path, sheet)
        rows = zip(
            range(1, len(shares) + 1), shares.round(6), np.cumsum(shares).round(6), strict=True
        )
        write_table(output / "modes.csv", ("mode", "share", "cumulative_share"), rows)
    return [*sheets, output / "modes.csv"]

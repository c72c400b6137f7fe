"""`dsm image demo`: draw faces, train a model, fit unseen faces, and measure the error."""

from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image

from dsm.arrays import lengths
from dsm.image import draw_face
from dsm.image.cartoon import LABELS, Cartoon
from dsm.image.image_file import write_image
from dsm.io import read_landmarks, write_landmarks, write_table
from dsm.landmarks import Landmarks
from dsm.parallel import Progress, silent
from dsm_pipelines.image.batch import ImageRun
from dsm_pipelines.image.fit import fit_images
from dsm_pipelines.image.folder import ImageStudy
from dsm_pipelines.image.train import train_images
from dsm_pipelines.study.outputs import claim
from dsm_pipelines.study.summary import Outcome

TRAINING_PEOPLE = 12
UNSEEN_PEOPLE = 12
SMILES = {"neutral": (0.0, 0.15), "happy": (0.6, 1.0)}
FRAMES = 20
SIZE = (320, 256)
MARKER = ".dsm-image-demo"


@dataclass(frozen=True)
class ImageDemo:
    """The fits of the unseen faces, and their mean error against the truth."""

    outcome: Outcome
    error_pixels: float


def run_demo(folder: Path, jobs: int = 1, progress: Progress = silent) -> ImageDemo:
    """Write inputs for every command, a model and its fits into a new, empty or demo folder."""
    claim(folder, MARKER)
    for name in ("train", "new", "frames", "cells"):
        (folder / name).mkdir(exist_ok=True)
    rng, truth, rows = np.random.default_rng(0), {}, []
    for person, expression in product(range(1, TRAINING_PEOPLE + UNSEEN_PEOPLE + 1), SMILES):
        x, y, size, angle = rng.uniform(-1, 1, 4)
        face = draw_face(
            person, rng.uniform(*SMILES[expression]), size=SIZE, shift=(40 * x, 15 * y),
            scale=1 + 0.15 * size, degrees=12 * angle,
        )  # fmt: skip
        name = f"person{person:02}-{expression}"
        if person <= TRAINING_PEOPLE:
            _write(folder / "train" / name, face)
            write_landmarks(
                folder / "train" / f"{name}.csv", Landmarks(LABELS, face.points.round(2))
            )
        else:
            _write(folder / "new" / name, face)
            truth[name] = face.points
            rows.append((name, f"person{person:02}", expression))
    write_table(folder / "expressions.csv", ("picture", "person", "expression"), rows)
    for number, t in enumerate(np.linspace(0, 1, FRAMES), 1):
        translation = (50 * np.sin(3 * t), -10 * t)
        face = draw_face(99, t, size=SIZE, shift=translation, degrees=15 * t)
        _write(folder / "frames" / f"frame{number}", face)
    write_image(folder / "cells" / "cells.png", _cells(rng))

    model, study = folder / "faces.dsm", ImageStudy(folder / "fitted")
    train_images([folder / "train"], model, overwrite=True, progress=progress)
    outcome = fit_images(
        ImageRun([folder / "new"], study.folder, None, jobs, True, progress), model
    )
    fitted = [r.name for r in outcome.records if r.status != "failed" and r.name in truth]
    errors = [lengths(read_landmarks(study.landmarks(n)).points - truth[n]) for n in fitted]
    return ImageDemo(outcome, float(np.mean(errors)))


def _write(stem: Path, face: Cartoon) -> None:
    write_image(stem.with_suffix(".png"), Image.fromarray(face.image))


def _cells(rng: np.random.Generator) -> Image.Image:
    """Three noisy, lobed blobs."""
    y, x = np.indices(SIZE[::-1])
    grey = rng.normal(70, 12, x.shape)
    for centre, size, lobes in ((80 + 80j, 42, 0), (220 + 90j, 48, 5), (140 + 195j, 34, 3)):
        offset = x + 1j * y - centre
        edge = size * (1 + 0.15 * np.sin(lobes * np.angle(offset)))
        grey += 110 * (edge - np.abs(offset) + 0.5).clip(0, 1)
    return Image.fromarray(grey.clip(0, 255).astype(np.uint8))

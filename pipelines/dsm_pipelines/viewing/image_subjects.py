"""Images in the landmark editor. A point is (x, y) from the centre of the top left pixel."""

from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image

from dsm.api import load_model
from dsm.errors import FitError
from dsm.image import ImageModel, fit, read_image
from dsm.image.pixels import as_image, stretched
from dsm.landmarks import Landmarks
from dsm_pipelines.image.landmarks import with_points
from dsm_pipelines.study.entries import Entry
from dsm_pipelines.viewing.scan_subjects import guide_content
from dsm_pipelines.viewing.subjects import Proposal

LONGEST_SIDE_PIXELS = 6000  # Of what the page is sent. Points are in the image's own pixels.
LOSSLESS_PIXELS = 1_000_000
JPEG_QUALITY = 93


class ImageSubjects:
    """Without a `model`, every point is placed by hand."""

    dimension = 2

    def __init__(self, model: ImageModel | None) -> None:
        self._model = model

    @property
    def labels(self) -> tuple[str, ...]:
        """The model's points."""
        return self._model.labels if self._model else ()

    def content(self, path: Path) -> dict[str, object]:
        """The image as a file that any browser shows, already turned as its EXIF data say."""
        pixels = read_image(path)
        if pixels.dtype != np.uint8:
            pixels = (255 * stretched(as_image(pixels))).round().astype(np.uint8)
        picture, file = Image.fromarray(pixels), BytesIO()
        width, height = picture.size
        picture.thumbnail((LONGEST_SIDE_PIXELS, LONGEST_SIDE_PIXELS))
        if width * height <= LOSSLESS_PIXELS or picture.has_transparency_data:
            picture.save(file, "PNG", compress_level=1)
        else:
            picture.save(file, "JPEG", quality=JPEG_QUALITY, subsampling=0)
        return {"file": np.frombuffer(file.getvalue(), np.uint8), "width": width, "height": height}

    def saved_points(self, path: Path, name: str) -> tuple[Landmarks | None, str]:
        """The image's points, or else what is wrong with their file."""
        (entry,), _ = with_points([Entry(name, path, "")], None)
        return entry.landmarks, entry.problem

    def propose(self, path: Path, given: Landmarks | None) -> Proposal | None:
        """The model's points, from two or more `given` ones, or else from a search."""
        if self._model is None:
            return None
        start = given and given.select(self.labels)
        try:
            points = start.points if start and start.placed.sum() >= 2 else None
            found = fit(self._model, read_image(path), points)
        except FitError as error:
            return Proposal("failed", str(error))
        fitted = None if found.status == "failed" else Landmarks(self.labels, found.points)
        return Proposal(found.status, found.reason, fitted)

    def learn(self, path: Path, placed: Landmarks) -> None:
        """The page itself shows such points, on the last image that had them."""

    def guide(self) -> dict[str, object]:
        """The built-in face."""
        return guide_content(load_model())

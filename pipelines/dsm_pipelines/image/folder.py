"""The folder that a `dsm image` command writes: a study, with overlays and masks."""

from collections.abc import Sequence
from pathlib import Path

from dsm_pipelines.study import Record, Study
from dsm_pipelines.study.summary import write_coefficients, write_results


class ImageStudy(Study):
    """The paths of the results for pictures."""

    output_folders = (*Study.output_folders, "overlays", "masks", "outlines")
    output_files = (
        *("shape-modes.png", "appearance-modes.png", "modes.csv"),
        *("predictions.csv", "confusion.csv"),
        *Study.output_files,
    )

    def overlay(self, name: str) -> Path:
        """A picture with its result drawn on it."""
        return self.folder / "overlays" / f"{name}.jpg"

    def mask(self, name: str) -> Path:
        """A segmented picture: white inside."""
        return self.folder / "masks" / f"{name}.png"

    def outlines(self, name: str) -> Path:
        """The points round a segmented picture's objects."""
        return self.folder / "outlines" / f"{name}.csv"

    def files_of(self, name: str) -> list[Path]:
        """All that may be written for a picture, but for its record."""
        return [*super().files_of(name), self.overlay(name), self.mask(name), self.outlines(name)]

    def write_tables(self, records: Sequence[Record], figures: Sequence[str]) -> None:
        """Write results.csv and, if any picture has them, coefficients.csv."""
        if any(record.coefficients for record in records):
            write_coefficients(self, records)
        write_results(self, records, figures)

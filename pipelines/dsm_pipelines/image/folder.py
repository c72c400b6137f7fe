"""The folder that a `dsm image` command writes: a study, with overlays and masks."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from dsm.io import write_table
from dsm_pipelines.errors import CannotStart
from dsm_pipelines.study import Record, Study

FOLDERS = ("overlays", "masks", "outlines")
FILES = ("shape-modes.png", "appearance-modes.png", "modes.csv", "predictions.csv", "confusion.csv")


class ImageStudy(Study):
    """The paths of the results for pictures."""

    def overlay(self, name: str) -> Path:
        """A picture with its result drawn on it."""
        return self.folder / "overlays" / f"{name}.jpg"

    def mask(self, name: str) -> Path:
        """A segmented picture: white inside."""
        return self.folder / "masks" / f"{name}.png"

    def outlines(self, name: str) -> Path:
        """The points round a segmented picture's objects."""
        return self.folder / "outlines" / f"{name}.csv"

    def forget(self, name: str) -> None:
        """Remove a picture's record and then its files."""
        super().forget(name)
        for file in (self.overlay, self.mask, self.outlines):
            file(name).unlink(missing_ok=True)

    @contextmanager
    def running(
        self, options: Mapping[str, object], inputs: Sequence[Path], overwrite: bool
    ) -> Iterator[None]:
        """Hold the folder for one run with these options, or raise CannotStart."""
        ours = {(self.folder / name).resolve() for name in FOLDERS}
        for path in inputs:
            if {path.parent.resolve(), path.resolve().parent} & ours:
                raise CannotStart(f"The results would replace {path}. Give another folder to -o.")
        present = [name for name in FOLDERS + FILES if (self.folder / name).exists()]
        if present and not overwrite and not (self.folder / "settings.json").exists():
            raise CannotStart(
                f"{self.folder} has {present[0]} already. "
                "Give another folder to -o, or replace it with --overwrite."
            )
        with super().running(options, inputs, overwrite):
            for name in FILES * overwrite:
                (self.folder / name).unlink(missing_ok=True)
            yield

    def write_tables(self, records: Sequence[Record], figures: Sequence[str]) -> None:
        """Write results.csv and, if any picture has them, coefficients.csv."""
        rows = [(r.name, r.status, r.reason, *map(r.figures.get, figures)) for r in records]
        write_table(self.folder / "results.csv", ("scan", "status", "reason", *figures), rows)
        (self.folder / "coefficients.csv").unlink(missing_ok=True)
        if described := [(r.name, *r.coefficients) for r in records if r.coefficients]:
            modes = [f"b{mode}" for mode in range(1, len(described[0]))]
            write_table(self.folder / "coefficients.csv", ("scan", *modes), described)

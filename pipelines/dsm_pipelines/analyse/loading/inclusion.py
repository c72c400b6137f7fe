"""Which scans an analysis uses, and the notes that say why it leaves others out."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from dsm.landmarks import Landmarks
from dsm_pipelines.study.names import listed

DOUBTFUL = "Used, though marked to check and not yet reviewed"


@dataclass(frozen=True, eq=False)
class Source:
    """One scan: a mesh at `path`, or the `points` from it. `origin` names its input.

    `to_mm` is None where the units are yet to be found. `landmark_file` is a study's.
    """

    name: str
    origin: str
    path: Path
    to_mm: float | None
    points: Landmarks | None = None
    landmark_file: Path | None = None


@dataclass
class InclusionLog:
    """Every scan `found`, the reason for each one `left_out`, and who each one read is of.

    `remarks` holds each note's words apart from the names that it lists, if it lists any, so that
    one patient's results can withhold the others' names.
    """

    found: list[Source]
    left_out: dict[str, str] = field(default_factory=dict)
    persons: dict[str, str] = field(default_factory=dict)
    remarks: dict[str, list[str] | None] = field(default_factory=dict)

    @property
    def sources(self) -> list[Source]:
        """The scans in use."""
        return [source for source in self.found if source.name not in self.left_out]

    @property
    def names(self) -> list[str]:
        """The names of the scans in use."""
        return [source.name for source in self.sources]

    @property
    def doubtful(self) -> list[str]:
        """The scans in use that are marked to check, and have not been reviewed."""
        return [name for name in self.remarks.get(DOUBTFUL) or () if name not in self.left_out]

    @property
    def notes(self) -> list[str]:
        """The notes, naming anyone."""
        return self.notes_naming(None)

    def note(self, sentence: str) -> None:
        """Add a note that names no one."""
        self.remarks[sentence] = None

    def note_names(self, words: str, names: Iterable[str]) -> None:
        """Add a note that ends in a list of names. It is not shown while the list is empty."""
        self.remarks[words] = [*(self.remarks.get(words) or ()), *names]

    def leave_out(self, names: Sequence[str], reason: str, noted: bool = True) -> None:
        """Drop scans, and say so."""
        self.left_out |= dict.fromkeys(names, reason)
        if noted:
            self.note_names(f"Left out ({reason})", names)

    def keep_only(self, names: Collection[str], reason: str) -> None:
        """Drop the other scans, with no note."""
        self.leave_out([name for name in self.names if name not in names], reason, noted=False)

    def adopt(self, other: "InclusionLog", prefix: str) -> None:
        """Add another roll's notes."""
        self.remarks |= {prefix + words: names for words, names in other._current().items()}

    def notes_naming(self, allowed: Collection[str] | None) -> list[str]:
        """The notes. Names that are not `allowed` are only counted."""
        notes = []
        for words, names in self._current().items():
            if names is None:
                notes.append(words)
            elif names:
                notes.append(f"{words}: {listed_among(names, allowed)}.")
        return notes

    def _current(self) -> dict[str, list[str] | None]:
        return self.remarks | {DOUBTFUL: self.doubtful}


def listed_among(names: Sequence[str], allowed: Collection[str] | None) -> str:
    """The names that are `allowed` (all, if that is None), and a count of the rest."""
    shown = [name for name in names if allowed is None or name in allowed]
    hidden = len(names) - len(shown)
    return ", and ".join(filter(None, [listed(shown), f"{hidden:,} not named here" * bool(hidden)]))

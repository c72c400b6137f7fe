"""Which scans an analysis uses, and the notes that say why it leaves others out."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from dsm.landmarks import Landmarks
from dsm_pipelines.study import Record, Study
from dsm_pipelines.study.names import listed

DOUBTFUL = "Used, though marked to check and not yet reviewed"


@dataclass(frozen=True)
class Fitted:
    """What a `study` says of the scan of this `name`. `model` identifies the one that fitted it."""

    study: Study
    name: str
    generation: int
    model: str
    shut_eyes: tuple[str, ...]
    open_mouth: bool
    record: Record | None


@dataclass(frozen=True, eq=False)
class Source:
    """One scan: a mesh at `path`, or the `points` from it. `origin` names its input.

    `to_mm` is None where the units are yet to be found. Only a study's scan is `fitted`.
    Unless it `is_scaled`, its units are unknown, and `to_mm` only gives it a usual size.
    """

    name: str
    origin: str
    path: Path
    to_mm: float | None
    points: Landmarks | None = None
    fitted: Fitted | None = None
    is_scaled: bool = True


@dataclass(frozen=True)
class Note:
    """A sentence that names no one, or `words` that end in a list of `names`.

    The names are kept apart so that one patient's results can withhold the others'. A note whose
    list is empty is not shown.
    """

    words: str
    names: Sequence[str] | None = None


@dataclass(frozen=True)
class InclusionLog:
    """Every scan `found`, the reason for each one `left_out`, and who each one read is of.

    It never changes: each step returns a new log.
    """

    found: tuple[Source, ...]
    left_out: Mapping[str, str] = field(default_factory=dict)
    persons: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()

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
        marked = (name for n in self.notes if n.words == DOUBTFUL for name in n.names or ())
        return [name for name in marked if name not in self.left_out]

    def with_notes(self, *notes: Note) -> "InclusionLog":
        """The log with more notes. Those of the same words become one, with all their names."""
        merged = {note.words: note for note in self.notes}
        for note in notes:
            if note.names is not None:
                earlier = merged.get(note.words, Note(note.words)).names or ()
                note = Note(note.words, (*earlier, *note.names))
            merged[note.words] = note
        return replace(self, notes=tuple(merged.values()))

    def without(self, names: Iterable[str], reason: str, noted: bool = True) -> "InclusionLog":
        """The log with these scans left out too and, if `noted`, a note that says so."""
        names = tuple(names)
        log = replace(self, left_out={**self.left_out, **dict.fromkeys(names, reason)})
        return log.with_notes(Note(f"Left out ({reason})", names)) if noted else log

    def only(self, names: Collection[str], reason: str) -> "InclusionLog":
        """The log with all other scans left out, and no note."""
        return self.without((name for name in self.names if name not in names), reason, noted=False)

    def current_notes(self) -> list[Note]:
        """The notes, in which a doubtful scan that has since been left out is not called used."""
        return [Note(DOUBTFUL, self.doubtful) if n.words == DOUBTFUL else n for n in self.notes]

    def sentences(self, allowed: Collection[str] | None = None) -> list[str]:
        """The notes as text. If only some names are `allowed`, the rest are just counted."""
        return [
            f"{note.words}: {listed_among(note.names, allowed)}." if note.names else note.words
            for note in self.current_notes()
            if note.names is None or note.names
        ]


def listed_among(names: Sequence[str], allowed: Collection[str] | None) -> str:
    """The names that are `allowed` (all, if that is None), and a count of the rest."""
    shown = [name for name in names if allowed is None or name in allowed]
    if len(shown) == len(names):
        return listed(shown)
    hidden = f"{len(names) - len(shown):,} not named here"
    return f"{listed(shown)}, and {hidden}" if shown else hidden

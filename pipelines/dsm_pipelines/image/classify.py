"""`dsm image classify`: classes, such as expressions, from fitted shapes."""

import unicodedata
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from threadpoolctl import threadpool_limits

from dsm.errors import ReadError
from dsm.image import learn_classifier, leave_people_out, shape_parameters
from dsm.image.outline import as_outline
from dsm.io import Table, read_landmarks, read_table, write_table
from dsm.io.names import key
from dsm.io.tables.cells import is_missing
from dsm_pipelines.errors import CannotStart
from dsm_pipelines.image.folder import ImageStudy
from dsm_pipelines.study.lock import lock_study
from dsm_pipelines.study.names import listed


@dataclass(frozen=True)
class Classified:
    """`confusion` counts pictures by (true, predicted) class. `new` ones had no class."""

    confusion: Counter[tuple[str, str]]
    people: int
    new: int
    notes: list[str]

    @property
    def right(self) -> int:
        """How many pictures of unseen people were given their true class."""
        return sum(count for (true, found), count in self.confusion.items() if true == found)


def classify_study(
    fitted: Path, table: Path, column: str, person: str, output: Path, overwrite: bool = False
) -> Classified:
    """Test a classifier on unseen people, and apply it to the pictures that have no class."""
    study = ImageStudy(fitted)
    if study.command() not in ("image fit", "image track"):
        raise CannotStart(f"{fitted} is not a folder that dsm image fit or track wrote.")
    records = {name: r for name, r in study.records().items() if r.status != "failed"}
    aliases = {key(a): name for name, r in records.items() for a in (Path(r.file).name, name)}
    known, notes = _read_classes(read_table(table), column, person, aliases)
    if doubtful := [name for name, record in records.items() if record.status == "check"]:
        notes.append(f"These fits are marked to check, and were used: {listed(doubtful)}.")
    fits = [read_landmarks(study.landmarks(name)) for name in records]
    for name, each in zip(records, fits, strict=True):
        if each.labels != fits[0].labels or not each.placed.all():
            raise CannotStart(f"{study.landmarks(name)} has other points than the rest, or gaps.")
    labels, people = ([pair[part] for pair in known.values()] for part in (0, 1))
    if len(set(labels)) < 2:
        raise CannotStart(f"The column {column!r} needs two or more classes among the pictures.")
    with threadpool_limits(1):
        parameters = shape_parameters([as_outline(each.points) for each in fits])
        rows = dict(zip(records, parameters, strict=True))
        training = [rows[name] for name in known]
        tested = dict(zip(known, leave_people_out(training, labels, people), strict=True))
        predicted = learn_classifier(training, labels).predict(parameters)
    found = dict(zip(records, predicted, strict=True)) | tested
    confusion, classes = Counter(zip(labels, tested.values(), strict=True)), sorted(set(labels))

    options = {"command": "image classify", "column": column, "person": person}
    with lock_study(ImageStudy(output), options, [fitted / "results.csv", table], overwrite):
        lines = ((name, *known.get(name, ("", ""))[::-1], found[name]) for name in records)
        write_table(output / "predictions.csv", ("scan", "person", "true", "predicted"), lines)
        counts = ((true, *(confusion[true, each] for each in classes)) for true in classes)
        write_table(output / "confusion.csv", ("true", *(f"as {c}" for c in classes)), counts)
    return Classified(confusion, len(set(people)), len(records) - len(known), notes)


def _plain(word: str) -> str:
    """A word without what varies as it is typed: case, accents, width and a full stop."""
    letters = unicodedata.normalize("NFKD", word.casefold())
    return "".join(c for c in letters if not "\u0300" <= c <= "\u036f").rstrip(".")


def _read_classes(
    table: Table, column: str, person: str, aliases: dict[str, str]
) -> tuple[dict[str, tuple[str, str]], list[str]]:
    """Each named picture's class and person, in any letter case, and notes."""
    classes = table.column(column)
    try:
        people = table.column(person)
    except ReadError as error:
        raise CannotStart(
            f"{error} Give --person the column that says who is shown, so that nobody is both "
            "learned from and tested. If nobody is shown twice, give the pictures' column."
        ) from None
    names = max(
        zip(*table.rows, strict=True), key=lambda c: sum(key(n) in aliases for n in c), default=()
    )
    if not any(key(name) in aliases for name in names):
        some = listed(sorted(set(aliases.values()))[:3]) or "none was fitted"
        raise CannotStart(f"No column of {table.path} names the fitted pictures ({some}).")
    known: dict[str, tuple[str, str]] = {}
    spellings: dict[str, str] = {}
    for row, (name, label, who) in enumerate(zip(names, classes, people, strict=True)):
        if key(name) not in aliases or (is_missing(label) and key(label) != "none"):
            continue
        if not who:
            raise CannotStart(f"There is no {person} on {table.where(row)}.")
        pair = spellings.setdefault(_plain(label), label), spellings.setdefault(_plain(who), who)
        if known.setdefault(aliases[key(name)], pair) != pair:
            raise CannotStart(f"{name} is given again, differently, on {table.where(row)}.")
    unfitted = [name for name in names if key(name) not in aliases]
    notes = [f"Rows without a fit: {listed(unfitted)}."] if unfitted else []
    return dict(sorted(known.items())), notes

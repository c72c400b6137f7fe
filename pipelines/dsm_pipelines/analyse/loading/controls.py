"""Whom a face is measured against: others in its study, another study, or a norms file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dsm.analysis import read_norms
from dsm.analysis.curves import EVERYONE, OLDEST_YEARS, Curves
from dsm.analysis.formula import as_text
from dsm.analysis.norms_file import SharedNorms
from dsm.arrays import Floats, Ints
from dsm_pipelines.analyse.loading.dataset import Dataset, load
from dsm_pipelines.analyse.loading.sources import note_mixed_models
from dsm_pipelines.analyse.loading.subjects import SEXES, STRAY_ROWS, stray_rows
from dsm_pipelines.analyse.request import Request
from dsm_pipelines.errors import CannotStart
from dsm_pipelines.study.names import key


@dataclass(frozen=True)
class Matching:
    """`controls` is a condition such as "group=control", a study, a norms file, or None for all.

    `table` is the controls' own, if they have one. `age` and `sex` name columns.
    """

    controls: str | None = None
    table: Path | None = None
    age: str = "age"
    sex: str = "sex"

    def ages(self, data: Dataset) -> Floats:
        """Each scan's age in years; NaN if it is missing."""
        ages, table = data.column(self.age), data.subjects.table
        if ages.dtype.kind != "f":
            raise CannotStart(f"The column {self.age} must hold numbers: ages in years.")
        if table and (wrong := (ages < 0) | (ages > OLDEST_YEARS)).any():
            where = table.where(data.subjects.rows[data.names[wrong.argmax()]])
            raise CannotStart(f"{self.age} is {ages[wrong][0]:g} on {where}. Give ages in years.")
        return ages

    def sexes(self, data: Dataset) -> tuple[str, ...]:
        """Each scan's sex: empty if it is missing, and EVERYONE if there is no such column."""
        if self.sex == "sex" and not data.subjects.heading(self.sex):
            data.roll.note("There is no column sex, so the sexes are pooled.")
            return (EVERYONE,) * len(data.names)
        sexes = as_text(data.column(self.sex))
        return tuple("" if sex == "nan" else SEXES.get(key(sex), sex) for sex in sexes)


class Matched(NamedTuple):
    """The `subjects` are the scans of `data` that are not just controls.

    `own` gives, by scan, what its person is called among the controls; empty if they are not one.
    """

    data: Dataset
    subjects: Ints
    controls: Dataset | SharedNorms
    described: str
    own: dict[str, str]


def match_controls(
    request: Request,
    matching: Matching,
    needed: Sequence[str] = (),
    if_present: Sequence[str] = (),
    scans: Sequence[str] = (),
) -> Matched:
    """Load the whole shapes of the subjects, who may be only some `scans`, and their controls."""
    given = matching.controls or ""
    is_path = bool(given) and Path(given).exists()
    is_norms = is_path and Path(given).suffix.lower() == ".dsm"
    data = load(request, needed, if_present, whole=True, only=scans if is_norms else ())
    subjects = np.arange(len(data.names))
    controls, described = data, "all the other people in the study"
    if is_norms:
        norms, own = _norms(request, data, given), dict.fromkeys(data.names, "")
        return Matched(data, subjects, norms, f"the norms in {Path(given).name}", own)
    if is_path:
        table = matching.table or request.table
        other = replace(request, inputs=[Path(given)], table=table, where=())
        controls = load(other, needed, if_present, whole=True)
        described = f"the people in {Path(given).name}"
        _check_base(data, controls.base, given)
        _merge_notes(data, controls, shared_table=table == request.table)
        note_mixed_models(data.roll, [*request.inputs, Path(given)])
    elif given:
        if not set(given) & set("=<>"):
            raise CannotStart(
                f"{given} is not a study, a norms file, or a condition such as group=control."
            )
        chosen = data.subjects.meeting(given, data.names)
        if not chosen.any():
            raise CannotStart(f"No scan has {given}, so there are no controls.")
        controls = data.scans(subjects[chosen])
        described = f"the people with {data.subjects.unnamed(given, request.subject)}"
        subjects = subjects if chosen.all() else subjects[~chosen]
    return Matched(data, subjects, controls, described, _among(data, controls))


def _norms(request: Request, data: Dataset, path: str) -> SharedNorms:
    shared = read_norms(path)
    _check_base(data, shared.base, path)
    if shared.norms.size_removed != request.remove_size:
        how = "with" if shared.norms.size_removed else "without"
        raise CannotStart(f"{path} was made {how} --remove-size, and must be used {how} it.")
    data.roll.note(
        "A norms file names no one, so dsm cannot leave a subject's own scans out of it. For "
        "someone who helped to make it, give the controls' study instead."
    )
    return shared


def _among(data: Dataset, controls: Dataset) -> dict[str, str]:
    """A person is a control if one has their name, or the very same scan."""
    by_print = dict(zip(controls.prints, controls.persons, strict=True))
    by_name = {key(person): person for person in controls.persons}
    scans = list(zip(data.names, map(key, data.persons), data.prints, strict=True))
    by_name |= {person: by_print[own] for _, person, own in scans if own in by_print}
    return {name: by_name.get(person, "") for name, person, _ in scans}


def describe_cover(curves: Curves) -> str:
    """How many controls of each sex there are, and the ages that they cover."""
    return "; ".join(
        f"{curve.people:,} {'people' if sex == EVERYONE else sex}, covering ages "
        f"{curve.ages[0]:.1f} to {curve.ages[1]:.1f}"
        for sex, curve in curves.by_sex.items()
    )


def _check_base(data: Dataset, base: str, controls: str) -> None:
    if data.base != base:
        raise CannotStart(
            f"The controls in {controls} are on another base mesh. Register the subjects with the "
            "controls' model, by dsm fit -m."
        )


def _merge_notes(data: Dataset, controls: Dataset, shared_table: bool) -> None:
    """One table for both has no stray row unless neither study has its scan."""
    table = data.subjects.table
    if shared_table and table:
        used = {*data.subjects.rows.values(), *controls.subjects.rows.values()}
        data.roll.remarks[STRAY_ROWS] = stray_rows(table, data.subjects.key_column, used)
        del controls.roll.remarks[STRAY_ROWS]
    data.roll.adopt(controls.roll, "Controls: ")

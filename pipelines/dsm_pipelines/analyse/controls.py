"""Whom a face is measured against: others in its study, another study, or a norms file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from dsm.analysis import measure, measures_for, read_norms
from dsm.analysis.curves import EVERYONE, OLDEST_YEARS, Cohort, Curves
from dsm.analysis.formula import as_text
from dsm.analysis.measures import Measure
from dsm.analysis.norms_file import SharedNorms
from dsm.arrays import Floats, Ints
from dsm_pipelines.analyse.dataset import Dataset, load
from dsm_pipelines.analyse.request import Request
from dsm_pipelines.analyse.sources import mixed_models
from dsm_pipelines.analyse.subjects import SEXES, STRAY_ROWS, stray_note
from dsm_pipelines.errors import CannotStart
from dsm_pipelines.pairing import key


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
            data.roll.notes.append("There is no column sex, so the sexes are pooled.")
            return (EVERYONE,) * len(data.names)
        sexes = as_text(data.column(self.sex))
        return tuple("" if sex == "nan" else SEXES.get(key(sex), sex) for sex in sexes)


@dataclass(frozen=True, eq=False)
class Matched:
    """The `subjects` are the scans of `data` that are not just controls.

    `own` is each scan's person's number among the controls, or -1.
    """

    data: Dataset
    subjects: Ints
    controls: Dataset | SharedNorms
    own: Ints
    described: str


def match_controls(
    request: Request, matching: Matching, needed: Sequence[str], if_present: Sequence[str]
) -> Matched:
    """Load the whole shapes of the subjects and their controls."""
    data, given = load(request, needed, if_present, whole=True), matching.controls
    everyone, controls = np.arange(len(data.names)), data
    subjects, described = everyone, "all the other people in the study"
    if given and not Path(given).exists():
        if not set(given) & set("=<>"):
            raise CannotStart(
                f"{given} is not a study, a norms file, or a condition such as group=control."
            )
        chosen = data.subjects.meeting(given, data.names)
        if not chosen.any():
            raise CannotStart(f"No scan has {given}, so there are no controls.")
        controls, described = data.scans(everyone[chosen]), f"the people with {given}"
        subjects = everyone if chosen.all() else everyone[~chosen]
    elif given and Path(given).suffix.lower() == ".dsm":
        shared = read_norms(given)
        _check_base(data, shared.base, given)
        if shared.norms.size_removed != request.remove_size:
            how = "with" if shared.norms.size_removed else "without"
            raise CannotStart(f"{given} was made {how} --remove-size, and must be used {how} it.")
        data.roll.notes.append(
            "A norms file names no one, so dsm cannot leave a subject's own scans out of it. For "
            "someone who helped to make it, give the controls' study instead."
        )
        return Matched(
            data, subjects, shared, np.full(len(everyone), -1), f"the norms in {Path(given).name}"
        )
    elif given:
        table = matching.table or request.table
        other = replace(request, inputs=[Path(given)], table=table, where=())
        controls, described = (
            load(other, needed, if_present, whole=True),
            f"the people in {Path(given).name}",
        )
        _check_base(data, controls.base, given)
        _merge_notes(data, controls, shared_table=table == request.table)
        data.roll.notes += mixed_models([*request.inputs, Path(given)])
    numbers = controls.sample.people.tolist()
    by_name = {
        key(person): number for person, number in zip(controls.persons, numbers, strict=True)
    }
    by_print = dict(zip(controls.prints, numbers, strict=True))
    by_name |= {
        key(p): by_print[own]
        for p, own in zip(data.persons, data.prints, strict=True)
        if own in by_print
    }
    return Matched(
        data,
        subjects,
        controls,
        np.array([by_name.get(key(p), -1) for p in data.persons]),
        described,
    )


def measured(data: Dataset, size: float | None = None) -> tuple[list[Measure], Floats]:
    """The measures that the landmarks allow, and their (s, m) values on faces of a given `size`."""
    labels = data.mean_landmarks.labels
    measures = measures_for(labels)
    points = data.landmarks * (size / data.sizes[:, None, None] if size else 1)
    return measures, measure(points, labels, measures)


def measure_cohort(values: Floats, ages: Floats, sexes: Sequence[str], people: Ints) -> Cohort:
    """Measures as a cohort, less the scans of unknown age or sex."""
    cohort = Cohort(
        np.nan_to_num(values)[..., None], np.isfinite(values), ages, tuple(sexes), people
    )
    return cohort.scans(np.flatnonzero(np.isfinite(ages) & (np.array(sexes) != "")))


def describe_cover(curves: Curves) -> str:
    """How many controls of each sex there are, and the ages that they cover."""
    return "; ".join(
        f"{curve.people:,} {'people' if sex == EVERYONE else sex}, covering ages "
        f"{curve.ages[0]:.1f} to {curve.ages[1]:.1f}"
        for sex, curve in curves.by_sex.items()
    )


def doubtful_controls(controls: Dataset, named: Sequence[str]) -> list[str]:
    """A note that counts, and does not name, the other scans whose fits are in doubt."""
    count = len(set(controls.roll.doubtful) & set(controls.names) - set(named))
    return [f"Controls marked to check and not yet reviewed: {count:,}."] * bool(count)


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
        for each in (data, controls):
            each.roll.notes[:] = [
                note for note in each.roll.notes if not note.startswith(STRAY_ROWS)
            ]
        data.roll.note_names(*stray_note(table, data.subjects.key_column, used))
    data.roll.notes += [f"Controls: {note}" for note in controls.roll.notes]
    data.roll.naming |= {f"Controls: {note}" for note in controls.roll.naming}

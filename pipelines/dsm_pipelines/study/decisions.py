"""Keeping each decision with its scan, while names, files and formats change.

review.csv knows scans by name. A ledger beside the records says which scan each row was about
when the study last changed, and a run then rewrites the rows whose scans have other names.
"""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace

from dsm.errors import ReadError
from dsm.io import write_atomically
from dsm_pipelines.errors import CannotStart
from dsm_pipelines.study import Study
from dsm_pipelines.study.identity import Finder, Identity, finder, identities
from dsm_pipelines.study.names import listed
from dsm_pipelines.study.review import (
    Decision,
    Replacement,
    read_review,
    replace_rows,
    review_file,
)
from dsm_pipelines.study.typed import move_typed

ABSENT = "Decisions in review.csv on scans that are not in the study"
LEDGER = "decisions"  # the one working file that --overwrite keeps

Scans = Mapping[str, Identity]


@dataclass(frozen=True)
class Subject:
    """The `scans` that a row has been about.

    If they are excluded and gone, and others have come since, they `may_be_back` in another form.
    """

    is_accepted: bool
    scans: Sequence[Identity]
    may_be_back: bool = False


@dataclass(frozen=True)
class Ledger:
    """The `subjects` of the rows, by name, and the hashes of all the scans `known` beside them."""

    subjects: Mapping[str, Subject] = field(default_factory=dict)
    known: Collection[str] = ()

    def subject(self, name: str, decision: Decision) -> Subject | None:
        """That of a row, unless its decision has been reversed since."""
        subject = self.subjects.get(name)
        return subject if subject and subject.is_accepted == (decision == "accepted") else None


@dataclass(frozen=True)
class Standing:
    """The scans that are `accepted` and `excluded`, and the rows that name none of the study's.

    Of those, the `unmatched` are exclusions that may mean one of its scans. The rest are `absent`.
    """

    accepted: Collection[str]
    excluded: Collection[str]
    unmatched: Sequence[str]
    absent: Sequence[str]

    def problem(self, study: Study) -> str:
        """Why the study's scans cannot be used, if they cannot."""
        if not self.unmatched:
            return ""
        return (
            f"{review_file(study)} excludes scans that the study does not have: "
            f"{listed(self.unmatched)}. If one is there under another name, write that name. If "
            "it is not, write deleted in place of excluded."
        )

    def check(self, study: Study) -> None:
        """Raise CannotStart if an excluded face might be used."""
        if self.unmatched:
            raise CannotStart(self.problem(study))


def read_decisions(study: Study, names: Collection[str]) -> dict[str, Decision]:
    """The review, with scans called as in `names` or, if they have left, as they were."""
    return read_review(study, [*_read_ledger(study).subjects, *names])


def standing(study: Study, review: Mapping[str, Decision], scans: Scans) -> Standing:
    """What a review says of these scans. An exclusion holds for every copy of its scan."""
    ledger, find, excluded = _read_ledger(study), finder(scans), set[str]()
    unmatched, absent = list[str](), list[str]()
    for name, decision in review.items():
        subject = ledger.subject(name, decision)
        if decision != "accepted":
            meant = [*(subject.scans if subject else ()), *([scans[name]] if name in scans else ())]
            excluded |= {name, *(n for each in meant for n in find(each))}
        if name not in scans:
            is_safe = decision != "excluded" or (subject and not subject.may_be_back)
            (absent if is_safe else unmatched).append(name)
    excluded &= scans.keys()
    return Standing((review.keys() & scans.keys()) - excluded, excluded, unmatched, absent)


def remember_decisions(study: Study) -> None:
    """Before a run changes anything, note which scan each row is about."""
    records = study.records()
    move_typed(study, records)
    ledger, scans = _read_ledger(study), identities(list(records.values()))
    subjects = {}
    for name, decision in read_decisions(study, scans).items():
        if subject := ledger.subject(name, decision):
            subjects[name] = subject
        elif name in scans and scans[name].content:
            subjects[name] = Subject(decision == "accepted", [scans[name]])
    _write_ledger(study, Ledger(subjects, ledger.known or _contents(scans)))


def follow_decisions(study: Study, scans: Scans) -> list[str]:
    """Make review.csv true of the study's `scans` as they now are, and say what that changed."""
    ledger, review, find = _read_ledger(study), read_decisions(study, scans), finder(scans)
    known, subjects, notes = set(ledger.known), dict[str, Subject](), []
    changes: dict[str, Replacement] = {}
    for name in sorted(review, key=lambda name: review[name] == "accepted"):  # exclusions win
        decision = review[name]
        subject = ledger.subject(name, decision) or Subject(decision == "accepted", [])
        found = {new: scans[new] for new in _found(name, subject, find)}
        if subject.is_accepted:
            now = _accepted_now(name, subject, found, scans, subjects)
        else:
            now = _excluded_now(name, subject, found, scans, known)
        for new, own in now.items():
            earlier = subjects[new].scans if new in subjects else ()
            subjects[new] = replace(own, scans=[*earlier, *own.scans])
        if list(now) != [name]:
            changes[name] = [(new, decision) for new in now] or [(name, None)]
        notes += _changes_in_words(name, subject, now, scans)
    if changes:
        study.remove_tables()  # they may still give the names to other scans
    subjects = {name: subject for name, subject in subjects.items() if subject.scans}
    _write_ledger(study, Ledger(subjects, _contents(scans)))
    if changes:
        replace_rows(study, changes, [*scans, *review])
    return notes


def _accepted_now(
    name: str, subject: Subject, found: Scans, scans: Scans, decided: Collection[str]
) -> dict[str, Subject]:
    """The row that an acceptance becomes, or none if its name has gone to another scan."""
    if not subject.scans and name in scans:
        found = {name: scans[name]}
    if not found and name not in scans and name not in decided:
        return {name: subject}
    return {new: Subject(True, [scan]) for new, scan in found.items() if new not in decided}


def _excluded_now(
    name: str, subject: Subject, found: Scans, scans: Scans, known: set[str]
) -> dict[str, Subject]:
    """The rows that an exclusion becomes. A new file under its name may be the same face."""
    own = {scan.content for scan in subject.scans}
    if name in scans and not (own and scans[name].content in known - own):
        found = {**found, name: scans[name]}
    gone = [s for s in subject.scans if not any(map(s.matches, found.values()))]
    if found:
        return {new: Subject(False, [scan, *gone]) for new, scan in found.items()}
    may_be_back = subject.may_be_back or any(s.content not in known for s in scans.values())
    return {f"{name} (earlier)" if name in scans else name: Subject(False, gone, may_be_back)}


def _found(name: str, subject: Subject, find: Finder) -> list[str]:
    """The name of each of a row's scans that is in the study: the row's own, if it can be."""
    return [name if name in names else names[0] for names in map(find, subject.scans) if names]


def _changes_in_words(
    name: str, before: Subject, now: Mapping[str, Subject], scans: Scans
) -> list[str]:
    if not now:
        return [f"{name} is no longer accepted: it is now another scan, or an excluded one."]
    notes, kind = [], "acceptance" if before.is_accepted else "exclusion"
    if others := [new for new in now if new != name]:
        notes.append(f"The {kind} of {name} has followed its scan, to {listed(others)}.")
    is_kept = name in now and name in scans and before.scans
    if is_kept and not any(map(scans[name].matches, before.scans)):
        notes.append(f"{name} is a different scan from the one excluded, and stays excluded.")
    return notes


def _contents(scans: Scans) -> list[str]:
    return sorted({scan.content for scan in scans.values()})


def _read_ledger(study: Study) -> Ledger:
    path = study.working_file(LEDGER)
    try:
        stored = json.loads(path.read_bytes())
        subjects = {
            name: Subject(**own | {"scans": [Identity(**scan) for scan in own["scans"]]})
            for name, own in stored["subjects"].items()
        }
        return Ledger(subjects, stored["known"])
    except FileNotFoundError:
        return Ledger()
    except (ValueError, KeyError, TypeError):
        raise ReadError(f"{path} is damaged. Check review.csv, then delete this file.") from None


def _write_ledger(study: Study, ledger: Ledger) -> None:
    if ledger.subjects:
        write_atomically(study.working_file(LEDGER), json.dumps(asdict(ledger)).encode())
    else:
        study.working_file(LEDGER).unlink(missing_ok=True)

"""What a person decided about each scan of a study: review.csv, which the analyses honour."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from dsm.errors import ReadError
from dsm.io import MESH_SUFFIXES, read_table, write_table
from dsm.io.names import key
from dsm_pipelines.study import Study
from dsm_pipelines.study.file_lock import file_lock

Decision = Literal["accepted", "excluded"]
UNMATCHED = "Decisions in review.csv without a scan"
LOCK_WAIT_S = 60.0  # for other decisions to be written

_SPELLINGS: dict[str, Decision] = {
    "accept": "accepted",
    "accepted": "accepted",
    "exclude": "excluded",
    "excluded": "excluded",
}


def review_file(study: Study) -> Path:
    """Where the decisions are kept. People may edit it, and add columns."""
    return study.folder / "review.csv"


def read_review(study: Study, names: Iterable[str] = ()) -> dict[str, Decision]:
    """The decision on each scan that has one. Raises ReadError if one is unclear.

    A scan is called as in `names`, whatever the letter case or suffix typed, if it is among them.
    """
    if not review_file(study).exists():
        return {}
    table, known = read_table(review_file(study)), {key(name): name for name in names}
    decisions: dict[str, Decision] = {}
    by_key: dict[str, Decision] = {}
    pairs = zip(table.column("scan"), table.column("decision"), strict=True)
    for row, (scan, text) in enumerate(pairs):
        if not text:
            continue
        if not scan:
            raise ReadError(f"The decision on {table.where(row)} names no scan.")
        decision = _SPELLINGS.get(text.casefold())
        if decision is None:
            raise ReadError(
                f"The decision on {table.where(row)} is {text!r}: write accepted or excluded."
            )
        scan = known.get(key(scan)) or known.get(key(_without_suffix(scan)), scan)
        decisions[scan] = decision
        if by_key.setdefault(key(scan), decision) != decision:
            raise ReadError(f"{scan} is both accepted and excluded: see {table.where(row)}.")
    return decisions


def write_decision(study: Study, scan: str, decision: Decision | None) -> None:
    """Record one decision, or withdraw it with None. Other rows and columns are kept."""
    path = review_file(study)
    with file_lock(study.working_file("review.lock"), path, LOCK_WAIT_S):
        header, rows = ["scan", "decision"], []
        if path.exists():
            read_review(study)  # a file that is not understood is not rewritten
            table = read_table(path)
            header, rows = list(table.header), [list(row) for row in table.rows]
        folded = [heading.casefold() for heading in header]
        named, decided = folded.index("scan"), folded.index("decision")
        own = [row for row in rows if _means(study, row[named], scan)]
        if not own:
            own = [[scan if column == named else "" for column in range(len(header))]]
            rows += own
        for row in own:
            row[decided] = decision or ""
        write_table(
            path, header, (row for row in rows if row not in own or sum(map(bool, row)) > 1)
        )


def _means(study: Study, typed: str, scan: str) -> bool:
    """A name with a suffix may be another scan's own, as that of the file a.obj.ply is."""
    is_its_file = key(_without_suffix(typed)) == key(scan) and not study.record(typed)
    return key(typed) == key(scan) or is_its_file


def _without_suffix(name: str) -> str:
    return name.rpartition(".")[0] if name.lower().endswith(tuple(MESH_SUFFIXES)) else name

"""Decisions that were typed into results.csv, which the next run would write over."""

from collections.abc import Iterable, Mapping

from dsm.errors import ReadError
from dsm.io import Table, read_table, write_table
from dsm.io.names import key
from dsm_pipelines.study import Record, Study
from dsm_pipelines.study.review import (
    SPELLINGS,
    Decision,
    name_resolver,
    read_review,
    replace_rows,
)

# What it means to type a status over another one.
_STATUSES: dict[str, Decision | None] = {"ok": "accepted", "check": None, "failed": "excluded"}


def scan_names(results: Table, names: Iterable[str]) -> list[str]:
    """The scan of each row, as its files are named, whatever a spreadsheet has made of that."""
    return list(map(name_resolver(names), results.column("scan")))


def with_typed(
    review: Mapping[str, Decision], study: Study, results: Table, records: Mapping[str, Record]
) -> dict[str, Decision]:
    """A review with the decisions typed into `results`. An exclusion in either one holds."""
    decisions = dict(review)
    for name, decision in _typed(study, results, records).items():
        if decisions.get(name, "accepted") == "accepted":
            decisions[name] = decision
    return decisions


def has_typed_words(study: Study) -> bool:
    """Whether a cell of results.csv spells out a decision. This needs no records."""
    path = study.folder / "results.csv"
    rows = read_table(path).rows if path.exists() else ()
    return any(cell.lower() in SPELLINGS for row in rows for cell in row)


def move_typed(study: Study, records: Mapping[str, Record]) -> None:
    """Move such decisions to review.csv, and put back the cells that they were typed over."""
    if not (path := study.folder / "results.csv").exists():
        return
    results = read_table(path)
    if not (typed := _typed(study, results, records)):
        return
    decisions = with_typed(read_review(study, [*records, *typed]), study, results, records)
    replace_rows(study, {name: [(name, decisions[name])] for name in typed}, records)
    rows = []
    for name, row in zip(scan_names(results, records), results.rows, strict=True):
        own = {"scan": name} | ({"status": records[name].status} if name in records else {})
        cells = zip(map(key, results.header), row, strict=True)
        rows.append([own.get(h, "" if key(cell) in SPELLINGS else cell) for h, cell in cells])
    write_table(path, results.header, rows)


def _typed(study: Study, results: Table, records: Mapping[str, Record]) -> dict[str, Decision]:
    """A decision in any cell, a status that is not the fit's, or a row that was taken out."""
    names, statuses = scan_names(results, records), results.column("status")
    columns = [c for c, heading in enumerate(results.header) if key(heading) != "scan"]
    typed: dict[str, Decision] = dict.fromkeys(_taken_out(study, names, records), "excluded")
    for index, (name, status) in enumerate(zip(names, map(key, statuses), strict=True)):
        if status not in _STATUSES and status not in SPELLINGS:
            raise ReadError(
                f"The status on {results.where(index)} is {statuses[index]!r}: write ok, check, "
                "failed, accepted or excluded."
            )
        said = {SPELLINGS.get(key(results.rows[index][column])) for column in columns}
        if name in records and status != records[name].status:
            said.add(_STATUSES.get(status))
        if said - {None}:
            typed[name] = "excluded" if said & {"excluded", "deleted"} else "accepted"
    return typed


def _taken_out(study: Study, names: list[str], records: Mapping[str, Record]) -> list[str]:
    """A stopped run also leaves records without rows, but they have no coefficients either."""
    rowless, coefficients = records.keys() - set(names), study.folder / "coefficients.csv"
    if not (rowless and coefficients.exists()):
        return []
    return sorted(rowless & set(scan_names(read_table(coefficients), records)))

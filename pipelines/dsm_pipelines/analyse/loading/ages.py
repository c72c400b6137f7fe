"""Ages in years, from a column in any unit of time or from dates."""

import numpy as np

from dsm.analysis.normative.curves import OLDEST_YEARS
from dsm.arrays import Floats
from dsm.io import Table
from dsm.io.names import key
from dsm.io.tables.cells import is_missing
from dsm_pipelines.analyse.loading.times import (
    date_headings,
    date_years,
    is_age,
    span_years,
    units_in,
)
from dsm_pipelines.errors import CannotStart

AGE = "age"
DATED_DECIMALS = 3  # of a year, which is less than a day


def age_headings(table: Table) -> tuple[str, ...]:
    """What `age` stands for: a column of ages, or else those of the two dates, or nothing."""
    ages = [heading for heading in table.header if is_age(heading)]
    ages.sort(key=lambda each: (key(each) != AGE, units_in(each) - {1} != set()))
    return tuple(ages[:1]) or date_headings(table.header) or ()


def unit_years(table: Table, heading: str) -> float:
    """The years in one of a column's units, by its heading or the row of units below that."""
    units = _units(table, heading) or {1.0}
    if len(units) > 1:
        raise CannotStart(f"{heading} in {table.path} names two units. Give ages in one of them.")
    return units.pop()


def ages_in_years(table: Table, headings: tuple[str, ...]) -> Floats:
    """Each row's age, from one column or from two of dates; NaN where it is missing."""
    if len(headings) == 2:
        ages = _between_dates(table, *headings)
    else:
        cells = table.column(headings[0])
        ages = np.array([span_years(cell) for cell in cells])
        if np.isfinite(ages).sum() < sum(not is_missing(cell) for cell in cells):
            ages = table.numbers(headings[0]) * unit_years(table, headings[0])
    for row in np.flatnonzero((ages < 0) | (ages > OLDEST_YEARS)).tolist():
        given = " and ".join(f"{each} is {table.column(each)[row]}" for each in headings)
        raise CannotStart(
            f"{given} on {table.where(row)}, which is no age from 0 to {OLDEST_YEARS:g} years. If "
            "it is a code for a missing value, leave the cell empty. If the ages are in another "
            "unit, head their column Age (months), Age (weeks) or Age (days)."
        )
    return ages


def conversion(table: Table) -> str:
    """In words, how the ages in years come about, unless the table plainly has them."""
    headings = age_headings(table)
    if len(headings) == 2:
        return "age is in years, from {} to {}.".format(*headings)
    if headings and _units(table, headings[0]) - {1}:
        return f"age is in years, converted from the column {headings[0]}."
    return ""


def _units(table: Table, heading: str) -> set[float]:
    below = dict(zip(table.header, table.units, strict=False)).get(heading, "")
    return units_in(f"{heading} {below}")


def _between_dates(table: Table, birth: str, scan: str) -> Floats:
    cells = (*table.column(birth), *table.column(scan))
    try:
        born, scanned = date_years(cells).reshape(2, -1)
    except ValueError as error:
        column, row = divmod(cells.index(str(error)), len(table.rows))
        raise CannotStart(
            f"{(birth, scan)[column]} is {str(error)[:60]!r} on {table.where(row)}, which is not "
            "clearly a date. Write dates as 2024-03-31, or give a column age."
        ) from None
    return np.asarray(scanned - born).round(DATED_DECIMALS)

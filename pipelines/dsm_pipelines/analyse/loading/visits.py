"""Which of a person's scans came first and last."""

import re
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from dsm.analysis.regions import WHOLE
from dsm.arrays import Floats, Mask
from dsm.io.names import key
from dsm_pipelines.analyse.loading.dataset import Dataset, load
from dsm_pipelines.analyse.loading.inclusion import Note
from dsm_pipelines.analyse.loading.subjects import Column, levels_named
from dsm_pipelines.analyse.request import Request
from dsm_pipelines.errors import CannotStart
from dsm_pipelines.study.names import listed

_EARLY = re.compile(r"before|baseline|pre[- ]?(op|operative|treatment)?")
_LATE = re.compile(r"after|follow[- ]?up|post[- ]?(op|operative|treatment)?")
_NUMBERED = re.compile(r"(\D*)(\d+)(\D*)")


@dataclass(frozen=True, eq=False)
class Visits:
    """`pairs` of scans of the `whole` shapes, and the `part` to report, which `region` marks."""

    whole: Dataset
    pairs: list[tuple[int, int]]
    region: Mask
    part: Dataset


def load_visits(
    request: Request, before: str | None, after: str | None, time: str | None, order: str | None
) -> Visits:
    """The two scans named, or each person's first and last. The `part` has the latest log."""
    if before and after:
        whole = load(request, whole=True, only=[before, after])
        pairs = [(whole.index_of(before), whole.index_of(after))]
        if pairs[0][0] == pairs[0][1]:
            raise CannotStart("--before and --after name the same scan.")
    else:
        whole = load(request, [time or ""], whole=True)
        pairs, note = visit_pairs(whole, time or "", order)
        whole = whole.with_notes(note)
    region = whole.mask(request.region or WHOLE)
    return Visits(whole, pairs, region, whole.part(region, request.region or ""))


def visit_pairs(data: Dataset, time: str, order: str | None) -> tuple[list[tuple[int, int]], Note]:
    """Each person's first and last scan by a column, or by the values that `order` lists."""
    ranks, scans = _ranks(data.column(time), time, order), dict[str, list[int]]()
    for index, person in enumerate(data.persons):
        scans.setdefault(person, []).append(index)
    pairs, single = [], []
    for person, own in scans.items():
        own = sorted((index for index in own if np.isfinite(ranks[index])), key=lambda i: ranks[i])
        if len(own) < 2:
            single.append(person)
        elif ranks[own[0]] == ranks[own[1]] or ranks[own[-2]] == ranks[own[-1]]:
            raise CannotStart(
                f"{person} has two scans with the same {time}, so their order is unknown."
            )
        else:
            pairs.append((own[0], own[-1]))
    if not pairs:
        raise CannotStart("No one has two scans. Say who each scan is of with --subject COLUMN.")
    return pairs, Note("Left out (only one scan)", single)


def _ranks(values: Column, name: str, order: str | None) -> Floats:
    if order:
        ranks = {level: rank for rank, level in enumerate(levels_named(order, values, name))}
        return np.array([ranks.get(value, np.nan) for value in values.tolist()], dtype=float)
    if values.dtype.kind == "f":
        return values
    words = [key(value) for value in values]
    if all(_EARLY.fullmatch(word) or _LATE.fullmatch(word) for word in words):
        return np.array([bool(_LATE.fullmatch(word)) for word in words], dtype=float)
    parts = [part for word in words if (part := _NUMBERED.fullmatch(word))]
    if len(parts) == len(words) and len({(part[1], part[3]) for part in parts}) == 1:
        return np.array([part[2] for part in parts], dtype=float)
    try:
        dates = [datetime.fromisoformat(value).replace(tzinfo=None) for value in values]
    except ValueError:
        raise CannotStart(
            f"The order of {name} is unclear: {listed(sorted(set(values)))}. Use numbers or dates "
            "such as 2024-03-31, or list the values in order, as --order first,second."
        ) from None
    return np.array([(date - datetime.min).total_seconds() for date in dates])

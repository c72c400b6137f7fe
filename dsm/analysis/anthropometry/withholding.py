"""Which measures a scan cannot give: those of what it did not show, or of a face not at rest."""

from collections.abc import Collection
from dataclasses import dataclass

from dsm.analysis.anthropometry.measures import Measure

_LIDS = {
    side: {f"palpebrale_superius_{side[0]}", f"palpebrale_inferius_{side[0]}"}
    for side in ("right", "left")
}
# Parted lips have no stomion, and their corners and the lower lip move by themselves.
_MOVING_LIPS = {"stomion", "cheilion_r", "cheilion_l", "labiale_inferius"}
# These drop with the jaw, and so keep only their distances from each other.
_LOWER_JAW = {"sublabiale", "pogonion", "gnathion", "menton", "gonion_r", "gonion_l"}


@dataclass(frozen=True)
class Conditions:
    """What bears on one scan's measures.

    `filled_in` and `missing` hold labels, and `shut_eyes` holds "right" and "left" as they apply.
    Unless the scan `is_scaled`, its units are unknown.
    """

    filled_in: Collection[str] = ()
    missing: Collection[str] = ()
    shut_eyes: Collection[str] = ()
    open_mouth: bool = False
    is_scaled: bool = True


def reason_withheld(measure: Measure, conditions: Conditions) -> str:
    """Why a measure is not given for a scan, or nothing if it is."""
    labels = dict.fromkeys(measure.landmarks)
    reasons = [f"{label} is missing" for label in labels if label in conditions.missing]
    reasons += [f"{label} was filled in" for label in labels if label in conditions.filled_in]
    reasons += [f"the {s} eye is shut" for s in conditions.shut_eyes if _LIDS[s] & labels.keys()]
    if conditions.open_mouth and _needs_shut_mouth(set(labels)):
        reasons.append("the mouth is open")
    if measure.unit == "mm" and not conditions.is_scaled:
        reasons.append("the units are unknown")
    return "; ".join(reasons)


def _needs_shut_mouth(labels: set[str]) -> bool:
    return bool(labels & _MOVING_LIPS or (labels & _LOWER_JAW and labels - _LOWER_JAW))

"""An effect's maps, summarised over regions."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from dsm.analysis.alignment import Aligned
from dsm.analysis.linear.regression import Effect
from dsm.analysis.regions import regional_means
from dsm.arrays import Floats, Mask, dots, lengths


@dataclass(frozen=True, eq=False)
class RegionalEffect:
    """An effect's (regions,) means by area. `normal_mm` is outwards, and NaN for landmarks."""

    normal_mm: Floats
    length_mm: Floats
    partial_r2: Floats
    significant_percent: Floats


def regional_effect(
    effect: Effect, aligned: Aligned, regions: Mapping[str, Mask], column: int = 0
) -> RegionalEffect:
    """The effect of one `column` of a term, averaged over each (v,) mask in `regions`."""
    maps, vectors = effect.maps, effect.maps.effects[column]
    normal = np.full(len(vectors), np.nan)
    if aligned.normals is not None:
        normal = dots(vectors, aligned.normals)
    values = normal, lengths(vectors), maps.r_squared, 100.0 * maps.significant
    return RegionalEffect(*(regional_means(each, aligned.areas, regions) for each in values))


def significant_percent(effect: Effect, aligned: Aligned) -> float:
    """How much of the surface, or of the landmarks, is significant after correction."""
    return float(100 * aligned.areas[effect.maps.significant].sum() / aligned.areas.sum())

"""Asymmetry as root-mean-square distances: of each scan by region, and of the sample."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from dsm.analysis.alignment import Aligned
from dsm.analysis.linear.hypotheses import FEWEST_RESIDUAL_DF
from dsm.analysis.regions import WHOLE, regional_rms
from dsm.analysis.sample import BLOCK_SCANS, blocks
from dsm.analysis.symmetry.asymmetry import Asymmetry, variance_components
from dsm.arrays import Floats, Mask, dots, lengths

FEWEST_PEOPLE = FEWEST_RESIDUAL_DF + 1  # to tell directional from fluctuating asymmetry


@dataclass(frozen=True, eq=False)
class AsymmetryScores:
    """Each scan's (s, regions) root-mean-square asymmetry by area, in all and less the mean.

    `fluctuating_mm` is NaN with fewer than four people.
    """

    regions: tuple[str, ...]
    total_mm: Floats
    fluctuating_mm: Floats


@dataclass(frozen=True)
class AsymmetrySizes:
    """A sample's root-mean-square asymmetry, in all dimensions.

    A surface's also has the same `along_normal`, where `resolution_mm` is that of its mirror.
    """

    directional_mm: float
    fluctuating_mm: float
    error_mm: float | None
    along_normal: "AsymmetrySizes | None" = None
    resolution_mm: float = 0.0


def asymmetry_scores(
    result: Asymmetry, aligned: Aligned, regions: Mapping[str, Mask], part: Mask | None = None
) -> AsymmetryScores:
    """Each scan's asymmetry in each region: a mask of all the vertices, or of a (v,) `part`."""
    keep = np.ones(len(aligned.mean), bool) if part is None else part

    def scores(less: Floats | float) -> Iterator[Floats]:
        for some in blocks(len(result.people), BLOCK_SCANS):
            sizes = np.where(result.seen[some], lengths(result.differences[some] - less), np.nan)
            yield from regional_rms(sizes.compress(keep, axis=1), aligned.areas[keep], regions)

    shared = result.directional if result.people.max() + 1 >= FEWEST_PEOPLE else np.nan
    total, fluctuating = np.array(list(scores(0.0))), np.array(list(scores(shared)))
    return AsymmetryScores(tuple(regions), total, fluctuating)


def asymmetry_sizes(result: Asymmetry, aligned: Aligned) -> AsymmetrySizes:
    """Directional and fluctuating asymmetry, and measurement error, over the whole shape."""

    def rms(values: Floats) -> float:
        return float(regional_rms(values, aligned.areas, {WHOLE: np.ones(len(values), bool)})[0])

    def sizes(directional: Floats, fluctuating: Floats, error: Floats | None) -> AsymmetrySizes:
        error_mm = None if error is None else rms(error)
        return AsymmetrySizes(rms(directional), rms(fluctuating), error_mm)

    whole = sizes(lengths(result.directional), result.fluctuating, result.error)
    if aligned.normals is None:
        return whole
    outwards = dots(result.differences, aligned.normals.astype(result.differences.dtype))
    directional = dots(result.directional, aligned.normals)
    along = sizes(
        directional, *variance_components(outwards[..., None], result.seen, result.people)
    )
    resolution = rms(np.where(np.isnan(directional), np.nan, result.resolution))
    return replace(whole, along_normal=replace(along, resolution_mm=resolution))

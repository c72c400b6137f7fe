"""Each shape against its relabelled mirror image (Klingenberg, Barluenga and Meyer 2002)."""

from dataclasses import dataclass

import numpy as np

from dsm.analysis.alignment import FEWEST_POINTS, Aligned, signed_lengths
from dsm.analysis.errors import AnalysisError
from dsm.analysis.hypotheses import FEWEST_RESIDUAL_DF, Stratum, zero_mean_hypothesis
from dsm.analysis.mirror import Mirror
from dsm.analysis.regression import PERMUTATIONS, SEED
from dsm.analysis.sample import blocks, scan_weights, seen_mean
from dsm.analysis.shape_test import ShapeTest, p_values, shape_tests
from dsm.analysis.vertex_test import vertex_test
from dsm.arrays import Floats, Ints, Mask
from dsm.shape import procrustes

RESOLUTION_MM = 0.1  # of the pairing on a surface: less directional asymmetry is not called real
SEEN_SHARE = 0.999
TESTED_VERTICES = 2000  # for the test against measurement error


@dataclass(frozen=True, eq=False)
class Asymmetry:
    """`differences` is (s, v, d): each shape less its mirror image, where `seen` on both sides.

    Elsewhere it is the `directional` (v, d) mean, or zero. `fluctuating` (v,) is the
    root-mean-square departure of people from that mean. With repeats, `error` (v,) is that of a
    scan from its person's mean, and has been taken out of `fluctuating`.
    """

    differences: Floats
    seen: Mask
    people: Ints
    directional: Floats
    fluctuating: Floats
    error: Floats | None


@dataclass(frozen=True, eq=False)
class AsymmetryTests:
    """`directional` tests the mean, by changing people's signs, and `p` does at each vertex.

    With repeats, `fluctuating` tests people's differences against measurement error.
    """

    directional: ShapeTest
    p: Floats
    fluctuating: ShapeTest | None


def asymmetry(aligned: Aligned, mirror: Mirror, region: Mask | None = None) -> Asymmetry:
    """Lay each shape's mirror image on it, over the `region` or the whole."""
    flip = np.where(np.arange(aligned.mean.shape[1]) == 0, -1, 1)
    lift = 0.0
    if aligned.normals is not None:
        lift = mirror.bulge[:, None] * mirror.twins.interpolate(aligned.normals)  # type: ignore[assignment]
    wanted = mirror.paired if region is None else mirror.paired & region
    differences, seen = np.zeros_like(aligned.offsets), np.zeros_like(aligned.seen)
    for index, (offsets, own) in enumerate(zip(aligned.offsets, aligned.seen, strict=True)):
        both = wanted & own & (mirror.twins.interpolate(own) > SEEN_SHARE)
        if both.sum() >= FEWEST_POINTS:
            shape = aligned.mean + offsets
            image = (mirror.twins.interpolate(shape) + lift) * flip
            differences[index] = shape - procrustes(image, shape, both)(image)
            seen[index] = both
    if not seen.any():
        raise AnalysisError("No scan shows the same part on both sides.")
    directional = seen_mean(differences, seen, aligned.people)
    for own, shown in zip(differences, seen, strict=True):
        own[~shown] = np.nan_to_num(directional[~shown])
    fluctuating, error = _components(differences, seen, aligned.people)
    return Asymmetry(differences, seen, aligned.people, directional, fluctuating, error)


def asymmetry_tests(
    result: Asymmetry,
    normals: Floats | None,
    permutations: int = PERMUTATIONS,
    seed: int = SEED,
    jobs: int = 1,
) -> AsymmetryTests:
    """On a surface, directional asymmetry is tested along the `normals`."""
    people, shown = result.people, result.seen.any(axis=0)
    if people.max() < FEWEST_RESIDUAL_DF:
        raise AnalysisError(f"Tests of asymmetry need {FEWEST_RESIDUAL_DF + 1} people or more.")
    values, hypothesis = result.differences, zero_mean_hypothesis(people)
    if normals is not None:
        values = signed_lengths(values, normals.astype(values.dtype))[..., None]
    p = vertex_test(values, result.seen, hypothesis, permutations, seed, jobs).p
    if normals is not None:
        p[(np.abs(signed_lengths(result.directional, normals)) < RESOLUTION_MM) & (p < 1)] = 1
    # A hole filled with the mean would count as evidence for the mean.
    (directional,) = shape_tests(values * result.seen[..., None], [hypothesis], permutations, seed)
    fluctuating = None
    if result.error is not None:
        some = np.flatnonzero(shown)[:: -(-shown.sum() // TESTED_VERTICES)]
        data = result.differences[:, some].reshape(len(people), -1)
        fluctuating = _against_error(data, people, shown.sum() / len(some), permutations, seed)
    return AsymmetryTests(directional, p, fluctuating)


def _components(values: Floats, seen: Mask, people: Ints) -> tuple[Floats, Floats | None]:
    """Each vertex's spread between and within people, from the one-way random-effects model."""
    between, within = Stratum(people), Stratum(people, True)
    inverse = between.rows(scan_weights(people))
    spread, error = np.empty(seen.shape[1]), np.zeros(seen.shape[1])
    with np.errstate(invalid="ignore", divide="ignore"):
        for block in blocks(len(spread)):
            rows, present = between.rows(values[:, block]), between.rows_seen(seen[:, block])
            count = present.sum(axis=0)
            rows = rows - np.einsum("rv,rvd->vd", present, rows) / count[:, None]
            spread[block] = np.einsum("rv,rvd,rvd->v", present, rows, rows) / (count - 1)
            spread[block][count < 2] = np.nan
            if len(within.owners):
                rows, twice = within.rows(values[:, block]), within.rows_seen(seen[:, block])
                error[block] = np.einsum("rv,rvd,rvd->v", twice, rows, rows) / (
                    within.freedom @ twice
                )
                spread[block] -= error[block] * (inverse @ present) / count
    return np.sqrt(np.maximum(spread, 0)), np.sqrt(error) if len(within.owners) else None


def _against_error(
    data: Floats, people: Ints, scale: float, permutations: int, seed: int
) -> ShapeTest | None:
    """One-way ANOVA of the people with repeats, whose scans are dealt out among them anew."""
    rows = np.flatnonzero(np.bincount(people)[people] > 1)
    rows = rows[np.argsort(people[rows], kind="stable")]
    owners, counts = np.unique(people[rows], return_inverse=True, return_counts=True)[1:]
    if len(counts) < 2:
        return None
    centred = data[rows] - data[rows].mean(axis=0)
    gram, rng = centred @ centred.T, np.random.default_rng(seed)
    groups = np.split(np.arange(len(rows)), np.cumsum(counts)[:-1])
    first, second = np.hstack([np.reshape(np.meshgrid(g, g), (2, -1)) for g in groups])
    shares, total = scale / counts[owners[first]], scale * float(gram.trace(dtype=float))
    between = np.empty(permutations + 1)
    for step in range(len(between)):
        order = rng.permutation(len(rows)) if step else np.arange(len(rows))
        between[step] = shares @ gram[order[first], order[second]]
    df, error_df = len(counts) - 1, len(rows) - len(counts)
    f = np.maximum(between, 1e-30) / df / (np.maximum(total - between, 1e-30) / error_df)
    z = (np.log(f[0]) - np.log(f).mean()) / (np.log(f).std() or 1)
    return ShapeTest(
        "people with repeats", df, float(between[0]), error_df, total - float(between[0]), total,
        float(f[0]), float(z), float(p_values(f[:1], f)[0]),
    )  # fmt: skip

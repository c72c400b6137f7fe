"""The normative reference, and the faces that are set against it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dsm.analysis.alignment import Aligned
from dsm.analysis.normative.measure_norms import NOT_A_CONTROL
from dsm.analysis.normative.norms import Controls, Norms, Signature, nearest_normal, signature
from dsm.arrays import Floats, Mask


@dataclass(frozen=True, eq=False)
class Probands:
    """The scans to be scored, `aligned` to the norms' mean, with their (s,) `ages` and `sexes`.

    `control_numbers` has each scan's person's number among the controls, or -1. Only the (v,)
    `region` is scored, if there is one.
    """

    aligned: Aligned
    ages: Floats
    sexes: Sequence[str]
    control_numbers: Sequence[int] | None = None
    region: Mask | None = None

    def control_number(self, index: int) -> int:
        """A scan's person's number among the controls, or -1."""
        return NOT_A_CONTROL if self.control_numbers is None else self.control_numbers[index]


@dataclass(frozen=True, eq=False)
class NormalEquivalent:
    """A (v, d) `shape`, the face `expected` of it, and the `nearest` normal face.

    `difference` is the shape less that nearest face, and NaN where it was filled in.
    """

    shape: Floats
    expected: Floats
    nearest: Floats
    difference: Floats


@dataclass(frozen=True, eq=False)
class NormativeReference:
    """The `norms` to score against. Given their `controls`, each proband is left out of them."""

    norms: Norms
    controls: Controls | None = None

    def signature(self, probands: Probands, index: int) -> Signature:
        """One scan's z-scores, or NotCovered."""
        aligned, person = probands.aligned, probands.control_number(index)
        without = self.controls.cohort.scans_of(person) if self.controls else None
        seen = aligned.seen[index]
        if probands.region is not None:
            seen = seen & probands.region
        age, sex = probands.ages[index], probands.sexes[index]
        return signature(self.norms, aligned.offsets[index], seen, age, sex, without)

    def normal_equivalent(self, probands: Probands, index: int) -> NormalEquivalent:
        """One scan against the nearest face within the controls' variation, or NotCovered."""
        aligned, variation = probands.aligned, self.norms.variation
        if self.controls:
            variation = self.controls.variation_without(probands.control_number(index))
        shape, seen = aligned.mean + aligned.offsets[index], aligned.seen[index]
        expected = self.norms.shape_of(self.signature(probands, index).expected)
        nearest = nearest_normal(shape, seen, expected, variation)
        difference = np.where(seen[:, None], shape - nearest, np.nan)
        return NormalEquivalent(shape, expected, nearest, difference)

"""What is tested for a term, and which permutations of the scans its null hypothesis allows.

With repeated scans there are two strata, as in a split-plot analysis of variance: people's
means, which are permuted whole, and each scan's departure from its person's mean, which is
permuted within the person. A term is tested in the stratum that holds most of its variation.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from dsm.analysis.errors import AnalysisError
from dsm.analysis.linear.design import Term
from dsm.analysis.sample import blocks, scan_weights
from dsm.arrays import Floats, Ints, Mask

COLLINEAR = 1e-6  # the share of a column's length that the others must leave
FEWEST_RESIDUAL_DF = 3
PERMUTATIONS_AT_ONCE = 125
WITHIN, BETWEEN = "within people", "between people"


@dataclass(frozen=True, eq=False)
class Stratum:
    """A row for each person or, if `within`, for each scan of a person who has several."""

    people: Ints
    within: bool = False

    @property
    def name(self) -> str:
        return WITHIN if self.within else BETWEEN

    @cached_property
    def _scans(self) -> Ints:
        order = np.argsort(self.people, kind="stable")
        return order[np.bincount(self.people)[self.people[order]] > 1]

    @cached_property
    def _means(self) -> sparse.csr_array:
        scans = np.arange(len(self.people))
        return sparse.csr_array((scan_weights(self.people), (self.people, scans)))

    @cached_property
    def owners(self) -> Ints:
        """Each row's person."""
        return self.people[self._scans] if self.within else np.arange(self.people.max() + 1)

    @cached_property
    def row_df(self) -> Floats:
        """The degrees of freedom that each row brings."""
        if self.within:
            return 1 - scan_weights(self.people)[self._scans]
        return np.ones(len(self.owners))

    def rows(self, values: Floats) -> Floats:
        """The rows of any (s, ...) values."""
        flat = values.reshape(len(values), -1)
        rows = self._means.astype(flat.dtype) @ flat
        if self.within:
            rows = flat[self._scans] - rows[self.owners]
        return np.asarray(rows).reshape(len(rows), *values.shape[1:])

    def rows_seen(self, seen: Mask) -> Mask:
        """A row counts at a vertex if all of its person's scans show that vertex."""
        return np.asarray(~(self._means.astype(bool) @ ~seen)[self.owners])


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """`basis` is orthonormal, with a row for each of the stratum's.

    Its first `reduced` columns span the reduced model, the next `tested` add the term, and the
    rest complete the full model. `to_effects` turns the tested coefficients into the term's own.
    With `flips`, rows change sign and keep their place.
    """

    stratum: Stratum
    basis: Floats
    reduced: int
    tested: int
    to_effects: Floats
    flips: bool = False

    @property
    def has_intercept(self) -> bool:
        """Whether the first column is a constant, which no permutation changes."""
        return not (self.flips or self.stratum.within)

    @property
    def residual_df(self) -> int:
        return round(float(self.stratum.row_df.sum() - self.basis.shape[1]))

    def permuted(self, columns: Floats, permutations: int, seed: int) -> Iterator[Floats]:
        """Batches (r, b, c) of the (r, c) columns permuted. The very first is as observed.

        Permuting the model's rows equals permuting the residuals the opposite way.
        """
        rng, owners = np.random.default_rng(seed), self.stratum.owners
        for batch in blocks(permutations + 1, PERMUTATIONS_AT_ONCE):
            size = (batch.stop - batch.start, len(owners))
            if self.flips:
                result = columns[:, None] * rng.choice([-1, 1], size).astype(np.int8).T[..., None]
            else:
                order = np.argsort(rng.random(size) + 2 * owners * self.stratum.within, axis=1)
                result = columns.take(order.T, axis=0)
            if batch.start == 0:
                result[:, 0] = columns
            yield result


def term_hypotheses(
    terms: Sequence[Term], people: Ints, first: int | None = None
) -> list[Hypothesis]:
    """Type II: each term, or the `first` few, against all the terms that do not contain it."""
    between, within, count = Stratum(people), Stratum(people, True), int(people.max()) + 1
    constant, hypotheses = np.ones((len(people), 1)), []
    needed = sum(len(term.labels) for term in terms) + 1 + FEWEST_RESIDUAL_DF
    if len(people) < needed:
        raise AnalysisError(
            f"There are too few subjects: this model needs {needed} or more, and has {count}."
        )
    for term in terms[:first]:
        lower = [other for other in terms if not other.contains(term)]
        reduced = np.hstack([constant, *(other.columns for other in lower)])
        own = _orthogonal_part(span(reduced), term.columns)
        if own.shape[1] < len(term.labels):
            raise _collinear(term, lower)
        is_within = count < len(people) and np.sum(within.rows(own) ** 2) > own.shape[1] / 2
        stratum = within if is_within else between
        basis, ends = np.zeros((len(stratum.owners), 0)), []
        for columns in (constant, reduced, term.columns, np.hstack([t.columns for t in terms])):
            added = _orthogonal_part(basis, stratum.rows(columns), np.linalg.norm(columns, axis=0))
            basis = np.hstack([basis, added])
            ends.append(basis.shape[1])
        if stratum.row_df.sum() - basis.shape[1] < FEWEST_RESIDUAL_DF - 0.5:
            raise AnalysisError(
                f"There are too few subjects to test {term.name} {stratum.name}: "
                f"{len(people)} scans of {count} people."
            )
        _, start, stop, _ = ends
        if stop - start < len(term.labels):
            raise AnalysisError(
                f"{term.name} cannot be told from the other terms {stratum.name}. "
                "Analyse fewer of its groups at a time, or fewer terms."
            )
        to_effects = np.linalg.inv(basis[:, start:stop].T @ stratum.rows(term.columns))
        hypotheses.append(Hypothesis(stratum, basis, start, stop - start, to_effects))
    return hypotheses


def zero_mean_hypothesis(people: Ints) -> Hypothesis:
    """That each person's values are as likely as their negatives."""
    count = int(people.max()) + 1
    root = np.full((1, 1), count**-0.5)
    return Hypothesis(Stratum(people), root.repeat(count, axis=0), 0, 1, root, flips=True)


def span(columns: Floats) -> Floats:
    """An orthonormal basis of the (r, c) columns."""
    return _orthogonal_part(columns[:, :0], columns)


def _orthogonal_part(basis: Floats, columns: Floats, scales: Floats | None = None) -> Floats:
    """An orthonormal basis of what `columns` add to an orthonormal `basis`."""
    scales = np.linalg.norm(columns, axis=0) if scales is None else scales
    left = columns / np.where(scales > 0, scales, 1)
    left = left - basis @ (basis.T @ left)
    axes, spread, _ = np.linalg.svd(left, full_matrices=False)
    return np.asarray(axes[:, spread > COLLINEAR])


def _collinear(term: Term, others: Sequence[Term]) -> AnalysisError:
    def is_collinear(other: Term) -> bool:
        both = np.column_stack([np.ones(len(other.columns)), other.columns])
        return len(_orthogonal_part(span(both), term.columns).T) < len(term.labels)

    if len(term.factors) > 1:
        return AnalysisError(
            f"{term.name} cannot be estimated: some combination of its values has too few "
            "subjects, or follows from the other terms. Leave it out."
        )
    names = [other.name for other in others if is_collinear(other)] or [o.name for o in others]
    return AnalysisError(
        f"{term.name} is collinear with {' and '.join(names)}: one follows from the other, so "
        "their effects cannot be told apart. Leave one out."
    )

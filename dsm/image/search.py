"""What every iterative method returns."""

from dataclasses import dataclass

from dsm.arrays import Floats


@dataclass(frozen=True, eq=False)
class Search:
    """The (n, 2) points at which a search ended, and whether it had come to rest there."""

    points: Floats
    iterations: int
    converged: bool

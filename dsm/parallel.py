"""Threads that leave results the same, to the byte, however many there are."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")

# Called with a stage's name and its number of steps, it returns what to call after each step.
Progress = Callable[[str, int], Callable[[], None]]


def silent(stage: str, steps: int) -> Callable[[], None]:
    """Progress that shows nothing."""
    return lambda: None


def core_count() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@dataclass(frozen=True)
class Threads:
    """Make one with `threads`."""

    pool: ThreadPoolExecutor

    def map(self, job: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """The job's result for each item, in order."""
        return list(self.pool.map(job, items))


@contextmanager
def threads(count: int) -> Iterator[Threads]:
    """`count` threads. Meanwhile BLAS has one, since its sums depend on how it splits them."""
    with threadpool_limits(1), ThreadPoolExecutor(count) as pool:
        yield Threads(pool)

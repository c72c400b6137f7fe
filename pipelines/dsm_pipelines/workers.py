"""Running one job on many items, in processes that may crash or hang without harm."""

import multiprocessing
import os
import signal
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")

PATIENCE_S = 600.0  # for one item


@dataclass(frozen=True)
class Lost:
    """Stands for the result of an item whose job crashed, hung or raised."""

    reason: str


def core_count() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def run_each(
    job: Callable[[Item], Result],
    items: Sequence[Item],
    jobs: int,
    patience_s: float = PATIENCE_S,
) -> Iterator[tuple[Item, Result | Lost]]:
    """Each item with its result, as they finish. The job is pickled once for each worker.

    An OSError, such as a full disk, would cost every item, so it is raised here.
    """
    if len(items) == 1:  # not worth a process, and there is no other item to protect
        with threadpool_limits(1):
            yield items[0], _raised(_attempt(job, items[0]))
        return
    waiting = deque(items)
    busy: dict[Connection, tuple[_Worker, Item, float]] = {}

    def assign(worker: _Worker) -> None:
        item = waiting.popleft()
        busy[worker.pipe] = worker, item, time.monotonic() + patience_s
        worker.send(item)

    try:
        while waiting or busy:
            for worker in [_Worker.start() for _ in range(min(jobs - len(busy), len(waiting)))]:
                worker.send(job)
                assign(worker)
            soonest = min(deadline for _, _, deadline in busy.values())
            ready = wait(list(busy), max(soonest - time.monotonic(), 0))
            for pipe, (worker, item, deadline) in list(busy.items()):
                if pipe not in ready and time.monotonic() < deadline:
                    continue
                del busy[pipe]
                result, alive = Lost(f"it took more than {patience_s:g} s, and was stopped"), False
                if pipe in ready:
                    try:
                        result, alive = pipe.recv(), True
                    except (EOFError, OSError):
                        result = Lost("its worker crashed, perhaps for lack of memory")
                if alive and waiting:
                    assign(worker)
                else:
                    worker.stop()
                yield item, _raised(result)
    finally:
        for worker, _, _ in busy.values():
            worker.stop()


@dataclass(frozen=True)
class _Worker:
    process: BaseProcess
    pipe: Connection

    @staticmethod
    def start() -> "_Worker":
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(theirs,), daemon=True)
        process.start()
        theirs.close()
        return _Worker(process, ours)

    def send(self, message: object) -> None:
        with suppress(OSError):  # a dead worker shows when its result is read
            self.pipe.send(message)

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    with suppress(EOFError, OSError):  # the parent has gone
        job = pipe.recv()
        with threadpool_limits(1):
            while True:
                pipe.send(_attempt(job, pipe.recv()))


def _attempt(job: Callable[[Item], Result], item: Item) -> Result | Lost | OSError:
    try:
        return job(item)
    except OSError as error:
        return error
    except Exception as error:  # one item's fault, even ours, must not stop the rest
        return Lost(f"dsm met an unexpected error ({type(error).__name__}: {error})")


def _raised(result: Any) -> Any:
    if isinstance(result, OSError):
        raise result
    return result

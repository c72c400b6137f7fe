"""Running a job on a Dask cluster. Each Dask worker keeps a `WorkerPool`, as a local run does."""

import logging
import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeVar, cast

from dsm.errors import DsmError
from dsm.parallel import Progress, silent
from dsm.version import __version__
from dsm_pipelines.errors import CannotStart
from dsm_pipelines.execution.workers import (
    TIMEOUT_S,
    Lost,
    WorkerPool,
    as_finished,
    raised,
)

try:
    import distributed
except ImportError:
    raise CannotStart(
        "--scheduler needs Dask. Install it with: pip install 'dense-surface-models[cluster]'"
    ) from None

Item = TypeVar("Item")
Result = TypeVar("Result")

ANSWER_S = 10.0  # for the scheduler to answer
RECOUNT_S = 2.0  # between counts of the workers, which come and go


class ClusterFailed(DsmError):
    """The cluster cannot go on with a run. What it has done is kept."""


@dataclass(frozen=True)
class Cluster:
    """Make one with `connect`."""

    address: str
    client: Any

    def run_each(
        self,
        job: Callable[[Item], Result],
        items: Sequence[Item],
        progress: Progress = silent,
        timeout_s: float = TIMEOUT_S,
    ) -> Iterator[tuple[Item, Result | Lost]]:
        """As `workers.run_each`. The items of a Dask worker that dies go to the others."""
        client, name = self.client, _plugin_name(self.client.id)

        @lru_cache(1)
        def threads_at(moment: float) -> int:
            return sum(client.nthreads().values())

        def submit(item: Item) -> Any:
            return client.submit(_attempt, name, pickle.dumps(item), pure=False)

        with self._plain_faults():
            client.register_plugin(_CleanupPlugin(), name="dsm-cleanup")
            client.register_plugin(_PoolPlugin(pickle.dumps(job), timeout_s), name=name)
            if not client.nthreads():
                arrived = progress("Waiting for the cluster's first worker", 1)
                client.wait_for_workers(1)
                arrived()
            for item, future in as_finished(
                submit, items, lambda: threads_at(time.monotonic() // RECOUNT_S)
            ):
                try:
                    result = pickle.loads(future.result())
                except distributed.KilledWorker:
                    result = Lost("each Dask worker that it was given to died")
                future.release()
                yield item, raised(result)

    @contextmanager
    def _plain_faults(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Dask hands on whatever was raised on another machine
            is_cut = isinstance(error, CancelledError | distributed.comm.core.CommClosedError)
            if is_cut or self.client.status != "running":
                cause = "it no longer answers"
            elif isinstance(error, ImportError):
                cause = f"its scheduler and workers all need dsm {__version__} ({error})"
            else:
                cause = str(error)
            raise ClusterFailed(
                f"The cluster at {self.address} cannot go on: {cause}. "
                "Finished scans are kept for the next run."
            ) from error


@contextmanager
def connect(address: str, answer_s: float = ANSWER_S) -> Iterator[Cluster]:
    """The cluster whose scheduler is at `address`, or CannotStart."""
    advice = "Give --scheduler the address that `dask scheduler` prints, such as tcp://HOST:8786."
    if not address.rpartition("://")[2].partition(":")[0].strip():
        raise CannotStart(f"{address!r} names no machine. {advice}")
    for name in ("distributed", "distributed.client", "tornado.application"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)  # we say what went wrong
    try:
        client: Any = distributed.Client(address, timeout=answer_s, set_as_default=False)  # type: ignore[no-untyped-call]
    except OSError:
        raise CannotStart(f"No Dask scheduler answers at {address}. {advice}") from None
    except (ValueError, TypeError, RuntimeError, AssertionError) as error:
        raise CannotStart(f"Cannot use the scheduler at {address} ({error}). {advice}") from None
    try:
        yield Cluster(address, client)
    finally:
        client.close()


class _PoolPlugin(distributed.WorkerPlugin):
    """Dask sends it once to each worker, even to those that join later."""

    def __init__(self, job: bytes, timeout_s: float) -> None:
        self.job, self.timeout_s, self.version = job, timeout_s, __version__

    def setup(self, worker: Any) -> None:
        self.pool = WorkerPool(self.job, self.timeout_s)

    def teardown(self, worker: Any) -> None:
        self.pool.close()


class _CleanupPlugin(distributed.SchedulerPlugin):
    """Ends a run's pools when the run has gone, even if it was killed."""

    idempotent = True

    def remove_client(self, scheduler: Any, client: str) -> None:
        if _plugin_name(client) in scheduler.worker_plugins:
            scheduler.loop.add_callback(
                scheduler.unregister_worker_plugin, comm=None, name=_plugin_name(client)
            )


def _plugin_name(client: str) -> str:
    return f"dsm-{client}"


def _attempt(name: str, item: bytes) -> bytes:
    """Items and results travel as bytes, so that Dask neither looks into them nor alters them."""
    plugin = cast(_PoolPlugin, distributed.get_worker().plugins[name])
    if plugin.version != __version__:
        raise ClusterFailed(f"a worker has dsm {__version__}, and this machine {plugin.version}")
    result = plugin.pool.attempt(pickle.loads(item))
    if plugin.pool.closed:  # the worker is leaving, which is not the item's fault
        raise distributed.Reschedule
    return pickle.dumps(result)

"""The life of one worker process, and the messages that it exchanges with its pool."""

import os
import pickle
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

PARENT_CHECK_S = 0.2


@dataclass(frozen=True)
class Lost:
    """Stands for the result of an item whose job crashed, hung or raised."""

    reason: str


def command() -> list[str]:
    """The command that starts a worker for this process, with the same modules in reach."""
    code = (
        "import sys; sys.path[:] = sys.argv[1:]; "
        f"from {__name__} import serve; serve({os.getpid()})"
    )
    return [sys.executable, "-c", code, *map(str, sys.path)]


def serve(parent: int) -> None:
    """A job and then its items come on standard input, and results go out on standard output.

    Input is read only between items, by the thread that works. On Windows, a read that is pending
    in another thread hangs the loading of NumPy and SciPy (numpy issue 24290).
    """
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # no library can take a request
    os.dup2(2, 1)  # what a library prints is not a reply
    threading.Thread(target=_end_with, args=[parent], daemon=True).start()
    with suppress(EOFError, OSError, pickle.UnpicklingError):  # the pool has gone
        job = pickle.loads(pickle.load(requests))
        while True:
            send(replies, attempt(job, pickle.loads(pickle.load(requests))))
    os._exit(0)


def send(stream: IO[bytes], message: object) -> None:
    """Write one message, which `pickle.load` reads."""
    pickle.dump(message, stream, pickle.HIGHEST_PROTOCOL)  # which does not copy arrays
    stream.flush()


def attempt(job: Callable[[Item], Result], item: Item) -> Result | Lost | OSError:
    """The job's result, or Lost, or the OSError that the job raised."""
    try:
        return job(item)
    except OSError as error:
        return error
    except Exception as error:  # one item's fault, even ours, must not stop the rest
        return Lost(f"dsm met an unexpected error ({type(error).__name__}: {error})")


def _end_with(parent: int) -> None:
    """End this process, even in the middle of an item, once its parent has ended."""
    if sys.platform == "win32":  # getppid never changes there, and may be a venv's launcher
        import _winapi

        with suppress(OSError):  # it has ended already
            handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, parent)
            _winapi.WaitForSingleObject(handle, _winapi.INFINITE)
    else:
        while os.getppid() == parent:
            time.sleep(PARENT_CHECK_S)
    os._exit(0)

"""A lock between processes, which the system releases if its holder is killed."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from dsm_pipelines.errors import CannotStart


@contextmanager
def file_lock(path: Path, guarded: Path, wait_s: float = 0) -> Iterator[None]:
    """Lock the file `path`, which stands for the file or folder `guarded`, or raise CannotStart."""
    lock = FileLock(path)
    try:
        lock.acquire(timeout=wait_s)
    except Timeout:
        raise CannotStart(f"Another run is using {guarded}.") from None
    except (OSError, NotImplementedError) as error:
        if isinstance(error, OSError) and error.filename:  # it could not even be opened
            raise
        raise CannotStart(
            f"Cannot lock {path}: its drive does not support file locks, as some network drives "
            "do not. Work in a folder on a local disk, and copy the results there afterwards."
        ) from None
    try:
        yield
    finally:
        lock.release()

"""What a run shows in the terminal."""

import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

from dsm.errors import DsmError

if TYPE_CHECKING:
    from dsm.parallel import Progress

MOST_SHOWN = 20  # doubtful scans
LOGGED_STEPS = 10  # lines for a stage, when the output is not a terminal


def say(text: str, *, error: bool = False) -> None:
    """Print a line. Control characters in a user's file names are shown, not obeyed."""
    safe = "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
    stream = sys.stderr if error else sys.stdout
    encoding = stream.encoding or "utf-8"
    print(safe.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn an error that stops a command into one line, and exit status 2."""
    try:
        yield
    except DsmError as error:
        say(f"Error: {error}", error=True)
        raise typer.Exit(2) from None
    except OSError as error:
        where = f" {error.filename}" if error.filename else ""
        say(f"Error: Cannot use{where}: {str(error.strerror or error).lower()}.", error=True)
        raise typer.Exit(2) from None


@contextmanager
def progress_bars() -> Iterator["Progress"]:
    """Progress on standard error: bars in a terminal, and a few plain lines in a log."""
    if not sys.stderr.isatty():
        yield _logged
        return
    from rich import progress

    columns = ("{task.description}", progress.BarColumn(), progress.MofNCompleteColumn())
    remaining = progress.TimeRemainingColumn(elapsed_when_finished=True)
    with progress.Progress(*columns, remaining, console=progress.Console(stderr=True)) as bars:  # type: ignore[attr-defined]

        def stage(name: str, steps: int) -> Callable[[], None]:
            task = bars.add_task(name, total=steps)
            return lambda: bars.advance(task)

        yield stage


def summarise(rows: Sequence[tuple[str, str, str]], notes: Sequence[str], kind: str) -> int:
    """Print notes, doubtful (name, status, reason) rows and the counts. Returns the exit status."""
    for note in notes:
        say(f"Note: {note}")
    doubtful = sorted((row for row in rows if row[1] != "ok"), key=lambda row: row[1] != "failed")
    for name, status, reason in doubtful[:MOST_SHOWN]:
        say(f"{status:<7}{name}: {reason}")
    if len(doubtful) > MOST_SHOWN:
        say(f"...and {len(doubtful) - MOST_SHOWN:,} more, in results.csv")
    counts = Counter(status for _, status, _ in rows)
    total = f"{len(rows):,} {kind}" + "s" * (len(rows) != 1)
    say(f"{total}: {counts['ok']:,} ok, {counts['check']:,} to check, {counts['failed']:,} failed.")
    return int(counts["failed"] > 0)


def _logged(name: str, steps: int) -> Callable[[], None]:
    done, lock, stride = 0, threading.Lock(), max(steps // LOGGED_STEPS, 50)
    say(f"{name}...", error=True)

    def advance() -> None:
        nonlocal done
        with lock:
            done += 1
            if done % stride == 0:
                say(f"{name}: {done:,} of {steps:,}", error=True)

    return advance

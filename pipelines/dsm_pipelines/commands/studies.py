"""`dsm build`, `dsm fit` and `dsm demo`."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from dsm_pipelines.commands import options
from dsm_pipelines.commands.options import MethodName
from dsm_pipelines.console import plain_errors, progress_bars, say, summarise
from dsm_pipelines.workers import core_count

if TYPE_CHECKING:
    from dsm_pipelines.cluster import Cluster
    from dsm_pipelines.summary import Outcome

SHOW_CURSOR = "\x1b[?25h"  # which the progress bars hide


class LimitName(StrEnum):
    length = "length"
    each = "each"


def build(
    scans: options.Scans,
    output: options.StudyFolder,
    base: Annotated[
        Path | None,
        Option(metavar="MESH", help="The mesh to lay on every scan. Default: made from a scan."),
    ] = None,
    model: Annotated[
        str | None,
        Option("--model", "-m", metavar="MODEL", help="Start from a .dsm file, built-in or ict."),
    ] = None,
    method: options.Method = MethodName.default,
    units: options.Units = None,
    landmarks: options.LandmarkTable = None,
    ignore_landmarks: options.IgnoreLandmarks = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    no_report: options.NoReport = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Register scans to each other, and build a shape model of them."""
    with _stoppable(overwrite), plain_errors(), _cluster(scheduler) as cluster:
        from dsm_pipelines.build import build_study
        from dsm_pipelines.runs import Run

        run = Run(
            scans, output, method.value, units.value if units else None, landmarks,
            ignore_landmarks, jobs or core_count(), not no_report, overwrite, cluster,
        )  # fmt: skip
        with progress_bars() as progress:
            outcome = build_study(run, base, model, progress)
    _finish(outcome, output, ["model.dsm"] * outcome.complete + ["report.html"] * run.report)


def fit(
    scans: options.Scans,
    output: options.StudyFolder,
    model: Annotated[
        str, Option("--model", "-m", metavar="MODEL", help="A .dsm file, built-in or ict.")
    ] = "built-in",
    method: options.Method = MethodName.default,
    limit: Annotated[
        LimitName, Option(help="The classic limit on b: chi-square on its length, or ±3 each.")
    ] = LimitName.length,
    units: options.Units = None,
    landmarks: options.LandmarkTable = None,
    ignore_landmarks: options.IgnoreLandmarks = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    no_report: options.NoReport = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Register scans with a model. They need no landmarks, and may be in any pose."""
    with _stoppable(overwrite), plain_errors(), _cluster(scheduler) as cluster:
        from dsm_pipelines.fit import fit_study
        from dsm_pipelines.runs import Run

        run = Run(
            scans, output, method.value, units.value if units else None, landmarks,
            ignore_landmarks, jobs or core_count(), not no_report, overwrite, cluster,
        )  # fmt: skip
        with progress_bars() as progress:
            outcome = fit_study(run, model, limit.value, progress)
    _finish(outcome, output, ["report.html"] * run.report)


def demo(
    output: Annotated[
        Path, Option("--output", "-o", metavar="DIR", help="The folder to write.")
    ] = Path("dsm-demo"),
    jobs: options.Jobs = None,
) -> None:
    """Scan sculpted heads, build a model, fit unseen heads, and measure the error."""
    from dsm_pipelines.demo import run_demo

    with plain_errors(), progress_bars() as progress:
        result = run_demo(output, jobs or core_count(), progress)
    say(
        f"Mean error against the truth, on unseen heads with no landmarks: "
        f"{result.vertex_error_mm:.2f} mm at the vertices, "
        f"{result.landmark_error_mm:.2f} mm at the landmarks."
    )
    _finish(result.outcome, output, ["report.html"], tables=False)


@contextmanager
def _cluster(address: str | None) -> Iterator["Cluster | None"]:
    """Reached first, so that a wrong address costs no time and no results."""
    if address is None:
        yield None
        return
    from dsm_pipelines.cluster import connect

    with connect(address) as cluster:
        yield cluster


@contextmanager
def _stoppable(overwrite: bool) -> Iterator[None]:
    """Ctrl-C says one line and ends the process there and then, which a study can always bear.

    A KeyboardInterrupt would wait for threads, and libraries swallow it or turn it into others.
    """
    again = "it again without --overwrite" if overwrite else "the same command again"
    line = f"Stopped. To go on from here, run {again}.\n"
    text = f"{SHOW_CURSOR}\n{line}" if sys.stderr.isatty() else line

    def stop(*_: object) -> None:
        try:
            os.write(2, text.encode())
        finally:
            os._exit(128 + signal.SIGINT)

    usual = signal.getsignal(signal.SIGINT)
    signal.signal(signal.SIGINT, usual if usual == signal.SIG_IGN else stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)


def _finish(outcome: "Outcome", folder: Path, files: list[str], tables: bool = True) -> None:
    rows = [(record.name, record.status, record.reason) for record in outcome.records]
    status = summarise(rows, outcome.notes, "scan")
    say("See " + ", ".join(str(folder / name) for name in files + ["results.csv"] * tables))
    raise Exit(status or int(not outcome.complete))

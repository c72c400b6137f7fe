import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import pytest
from typer.testing import CliRunner

from dsm.errors import DsmError
from dsm_pipelines.cli.app import app
from specimens import contents, write_scans
from worker_jobs import Tally, misbehave

needs_dask = pytest.mark.skipif(not find_spec("distributed"), reason="needs the extra `cluster`")
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def run(*words):
    return CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)


def until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextmanager
def dask_cluster(folder, workers):
    """The scheduler's address, and its process followed by the workers'."""
    processes, card = [], folder / "scheduler.json"
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "4"}

    def start(*words):
        command = [sys.executable, "-m", "dask", *words, *LOOPBACK]
        processes.append(subprocess.Popen(command, cwd=folder, env=env))

    try:
        start("scheduler", "--port", "0", "--scheduler-file", card)
        until(lambda: card.exists() and card.read_text().endswith("}"))
        address = json.loads(card.read_text())["address"]
        for _ in range(workers):
            start("worker", address, "--nthreads=1", "--no-nanny", "--local-directory", folder)
        yield address, processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


@needs_dask
def test_a_cluster_that_loses_a_worker_gives_the_local_run_s_bytes(tmp_path, monkeypatch):
    from dsm_pipelines.execution.cluster import connect

    monkeypatch.chdir(tmp_path)
    Path("elsewhere").mkdir()
    write_scans(Path("fit"), range(1, 9))
    write_scans(Path("build"), range(1, 5))
    with dask_cluster(tmp_path / "elsewhere", 3) as (address, processes), connect(address) as dask:
        for command in ("fit", "build"):
            assert run(command, command, "-o", f"local-{command}", "--jobs", 1).exit_code == 0
        dask.client.wait_for_workers(3, timeout=300)
        Path("far-build/.records").mkdir(parents=True)
        for learned in Path("local-build/.records").glob("*.dsm"):  # no work of the cluster's
            shutil.copy(learned, "far-build/.records")
        for command, worker in zip(("fit", "build"), processes[1:], strict=False):
            far = Path(f"far-{command}")
            words = [command, command, "-o", far, "--scheduler", address]
            with subprocess.Popen([sys.executable, "-m", "dsm_pipelines", *words]) as process:
                until(lambda: process.poll() is not None or any(far.glob("meshes/*.ply")))  # noqa: B023
                worker.kill()
                assert not (far / "results.csv").exists()
            assert process.returncode == 0
            assert contents(far) == contents(Path(f"local-{command}"))

        def crews():
            plugins = dask.client.run(lambda dask_worker: list(dask_worker.plugins))
            return [name for names in plugins.values() for name in names if "dsm" in name]

        until(lambda: not crews())


@needs_dask
def test_a_bad_item_costs_only_itself_and_a_lost_scheduler_is_named(tmp_path):
    from dsm_pipelines.execution.cluster import connect

    with dask_cluster(tmp_path, 1) as (address, processes), connect(address, 3) as dask:
        assert max(count for _, count in dask.run_each(Tally(), "abc")) == 3  # it was sent once
        items = [1, "crash", "hang", "raise", *range(2, 30)]
        results = dict(dask.run_each(misbehave, items, timeout_s=3))
        assert [results[item] for item in range(1, 30)] == list(range(2, 60, 2))
        assert "crashed" in results["crash"].reason
        assert "was stopped" in results["hang"].reason
        assert "KeyError" in results["raise"].reason
        with pytest.raises(DsmError, match="no longer answers"):
            for _ in dask.run_each(misbehave, [1, "hang", "hang"]):
                processes[0].kill()


@needs_dask
def test_a_scheduler_that_does_not_answer_is_named():
    from dsm_pipelines.execution.cluster import connect

    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(DsmError, match=f"answers at {address}"), connect(address, 0.5):
            pass


def test_without_dask_the_extra_is_named_and_nothing_is_written(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "dsm_pipelines.execution.cluster", raising=False)
    result = run("build", tmp_path, "-o", tmp_path / "study", "--scheduler", "tcp://127.0.0.1:1")
    assert (result.exit_code, "[cluster]" in result.output) == (2, True)
    assert not list(tmp_path.iterdir())

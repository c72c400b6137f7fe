import pytest

from dsm_pipelines.execution.workers import run_each
from worker_jobs import Tally, misbehave, other_threads_and_input


def test_a_crash_or_an_error_costs_only_its_own_item():
    results = dict(run_each(misbehave, [1, "crash", 2, "raise", 3, 4], jobs=2))
    assert [results[item] for item in (1, 2, 3, 4)] == [2, 4, 6, 8]
    assert "crashed" in results["crash"].reason
    assert "KeyError" in results["raise"].reason


def test_a_job_is_sent_once_to_each_worker():
    assert max(count for _, count in run_each(Tally(), "abc", jobs=1)) == 3


def test_a_job_that_hangs_is_stopped():
    results = dict(run_each(misbehave, ["hang", 1], jobs=2, timeout_s=4))
    assert "was stopped" in results["hang"].reason
    assert results[1] == 2


def test_a_full_disk_stops_the_run():
    with pytest.raises(OSError, match="No space"):
        list(run_each(misbehave, ["full", 1], jobs=1))


def test_nothing_reads_standard_input_while_a_job_runs():
    """On Windows, a pending read would hang the job's import of NumPy or SciPy."""
    for _, (functions, given) in run_each(other_threads_and_input, [1, 2], jobs=1):
        assert (functions, given) == (["_end_with"], b"")

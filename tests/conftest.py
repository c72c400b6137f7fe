import os
from pathlib import Path

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40)
settings.load_profile("quick")

NO_SHARED_DATA = "needs other people's data in ../shared, which the project cannot ship"
NO_SCREEN = "needs a screen"  # .ci/run repeats these tests on a virtual one
NO_TRAINING = "needs the extra training"  # PyTorch, which only remakes the detector


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _failed_if_wrongly_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _failed_if_wrongly_skipped((yield))


def _failed_if_wrongly_skipped(report):
    """CI installs all that the tests need, so a skip there hides a broken install."""
    if os.environ.get("CI") == "true" and report.skipped and not hasattr(report, "wasxfail"):
        _, _, reason = report.longrepr
        if not reason.endswith((NO_SHARED_DATA, NO_SCREEN, NO_TRAINING)):
            report.outcome, report.longrepr = "failed", f"CI allows no such skip. {reason}"
    return report


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip(NO_SHARED_DATA)
    return folder


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    """Keep made models out of the user's cache, and give BLAS one thread for each test process."""
    with pytest.MonkeyPatch.context() as patch, threadpool_limits(1):
        patch.setenv("DSM_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield

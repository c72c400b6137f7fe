from pathlib import Path

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs other people's data in ../shared, which the project cannot ship")
    return folder


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    """Keep made models out of the user's cache, and give BLAS one thread for each test process."""
    with pytest.MonkeyPatch.context() as patch, threadpool_limits(1):
        patch.setenv("DSM_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield

"""Settings and fixtures for every test."""

from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def isolate_environment(tmp_path_factory, monkeypatch):
    """Give each test an empty cache, and no data directory from the environment."""
    monkeypatch.setenv("RESTUDY_CACHE", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.delenv("RESTUDY_DATA", raising=False)


@pytest.fixture(scope="session")
def real_data():
    """The directory of real data. A test that requests it is skipped if it is absent."""
    directory = Path(__file__).parents[2] / "shared" / "data"
    if not directory.is_dir():
        pytest.skip("requires the directory shared/data beside the checkout")
    return directory

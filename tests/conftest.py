from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import descent_lease
from tests.support.server import ServerProcess

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_sessionstart():
    """A compiled module shadows its source, so an old one would be tested in its place."""
    for built in Path(descent_lease.__file__).parent.rglob(f"*{EXTENSION_SUFFIXES[0]}"):
        source = built.with_name(built.name.partition(".")[0] + ".py")
        in_checkout = source.is_relative_to(Path(__file__).parents[1] / "descent_lease")
        if in_checkout and source.exists() and source.stat().st_mtime > built.stat().st_mtime:
            pytest.exit(f"{source} changed after it was compiled: run `make test`")


@pytest.fixture
def server(tmp_path):
    with ServerProcess(tmp_path / "data") as running:
        yield running


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    """For tests that use a room of their own and leave the server running."""
    with ServerProcess(tmp_path_factory.mktemp("shared") / "data") as running:
        yield running
    assert "Traceback" not in running.log()

import re
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import descent_lease
from tests.support.postgres import Postgres
from tests.support.server import ServerProcess

UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--real-timeouts", action="store_true", help="ignore the `timeouts` marks")


def pytest_sessionstart():
    """A compiled module shadows its source, so an old one would be tested in its place."""
    for built in Path(descent_lease.__file__).parent.rglob(f"*{EXTENSION_SUFFIXES[0]}"):
        source = built.with_name(built.name.partition(".")[0] + ".py")
        in_checkout = source.is_relative_to(Path(__file__).parents[1] / "descent_lease")
        if in_checkout and source.exists() and source.stat().st_mtime > built.stat().st_mtime:
            pytest.exit(f"{source} changed after it was compiled: run `make test`")


def pytest_make_parametrize_id(val):
    """Every worker must collect the same ids, and many tests' UUIDs are random."""
    if isinstance(val, str) and UUID.search(val):
        return ascii(UUID.sub("UUID", val))[1:-1]
    return None


@pytest.fixture(autouse=True)
def _modules_are_found_in_the_working_directory(monkeypatch):
    """Server code that an earlier test ran in this process may have set this for its children."""
    monkeypatch.delenv("PYTHONSAFEPATH", raising=False)


@pytest.fixture
def timeouts(request):
    mark = request.node.get_closest_marker("timeouts")
    return mark.args[0] if mark and not request.config.option.real_timeouts else {}


@pytest.fixture
def server(tmp_path, timeouts):
    with ServerProcess(tmp_path / "data", timeouts=timeouts) as running:
        yield running


@pytest.fixture(scope="session")
def postgres():
    """Each worker has its own, so a test may restart it."""
    with Postgres() as running:
        yield running


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    """For tests that use a room of their own and leave the server running."""
    with ServerProcess(tmp_path_factory.mktemp("shared") / "data") as running:
        yield running
    assert "Traceback" not in running.log()

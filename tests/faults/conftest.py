import pytest

from tests.faults import rigged
from tests.support.server import ServerProcess
from tests.support.table import own_table, table

__all__ = ["own_table", "table"]


@pytest.fixture(scope="session")
def rigged_server(tmp_path_factory):
    data, timeouts = tmp_path_factory.mktemp("rigged") / "data", {"core.limits.BODY_SECONDS": 1}
    with ServerProcess(data, launcher=rigged.LAUNCHER, timeouts=timeouts) as running:
        yield running

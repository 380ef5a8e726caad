from pathlib import Path

import pytest

from tests.faults import rigged
from tests.support.server import ServerProcess
from tests.support.table import own_table, table

__all__ = ["own_table", "table"]


@pytest.fixture(scope="session")
def rigged_server(tmp_path_factory):
    data, root = tmp_path_factory.mktemp("rigged") / "data", Path(__file__).parents[2]
    with ServerProcess(data, launcher=rigged.LAUNCHER, cwd=root) as running:
        yield running

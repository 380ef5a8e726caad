import pytest

from tests.client.table import Table
from tests.support.proxy import Proxy


@pytest.fixture
def table(shared_server):
    made = Table(shared_server)
    with made.api:
        yield made


@pytest.fixture
async def relay(shared_server):
    async with Proxy(shared_server.port) as running:
        yield running

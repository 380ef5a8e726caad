import pytest

from tests.client.relay import Relay
from tests.client.table import Table


@pytest.fixture
def table(shared_server):
    made = Table(shared_server)
    with made.api:
        yield made


@pytest.fixture
async def relay(shared_server):
    async with Relay(shared_server.port) as running:
        yield running

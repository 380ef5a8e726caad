"""A test that takes `url` or `store` runs on both databases."""

import pytest

from descent_lease.store.store import Store


@pytest.fixture
def postgres_url(postgres):
    with postgres.database() as url:
        yield url


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request):
    return request.getfixturevalue("postgres_url") if request.param == "postgresql" else None


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


@pytest.fixture
async def open_store():
    """Opens stores, and closes them after the test."""
    opened = []

    def open_store(url, data):
        opened.append(Store(url, data))
        return opened[-1]

    yield open_store
    for store in opened:
        await store.close()


@pytest.fixture
def store(url, data, open_store):
    return open_store(url, data)

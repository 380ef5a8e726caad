import pytest

from tests.cluster.nodes import Cluster


@pytest.fixture
def cluster(postgres, tmp_path, timeouts):
    """A new database, with no node started yet."""
    with postgres.database() as url, Cluster(url, tmp_path, timeouts) as nodes:
        yield nodes


@pytest.fixture(scope="module")
def pair(postgres, tmp_path_factory):
    """Nodes `a` and `b`, for tests that use rooms of their own and leave both running."""
    with postgres.database() as url, Cluster(url, tmp_path_factory.mktemp("pair")) as nodes:
        nodes.start("a", "b")
        yield nodes

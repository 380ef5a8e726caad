"""The table in front of two real nodes."""

import pytest

from tests.browser.game import GM, MIRA, RANGER, Game, centre
from tests.cluster.nodes import Cluster


@pytest.fixture
def cluster(postgres, tmp_path):
    with postgres.database() as url, Cluster(url, tmp_path) as nodes:
        nodes.start("a", "b")
        yield nodes


def test_a_page_follows_its_room_to_another_node_and_back(browser, cluster):
    with Game(browser, cluster["b"]) as game:
        assert cluster.ledger.decide(game.id, "a", 60).verdict == "granted"
        gm, mira = game.join(GM), game.join(MIRA)
        assert mira.ask("sockets.at(-1).url") == cluster["a"].socket_url(game.id)
        mira.drag((3, 3), (5, 2))
        gm.sees(RANGER, (5, 2))
        game.stores(RANGER, **centre(5, 2))

        assert cluster["a"].stop() == 0
        home = [cluster["b"].socket_url(game.id) + "?scene=main", "live"]
        mira.until("[sockets.at(-1).url, room.status]", expected=home)
        mira.sees(RANGER, (5, 2))
        mira.drag((5, 2), (4, 4))
        gm.sees(RANGER, (4, 4))
        game.stores(RANGER, **centre(4, 4))

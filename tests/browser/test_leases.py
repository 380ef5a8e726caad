"""A GM and two players, contending for tokens."""

from uuid import UUID

import pytest
from playwright.sync_api import expect

from descent_lease.wire.client_codec import Delta, decode_message
from tests.browser.game import (
    CLERIC,
    GHOUL,
    GM,
    LURKER,
    MIRA,
    MULE,
    RANGER,
    TOBIN,
    Game,
    centre,
)


def test_a_live_drag_is_seen_by_all_and_stored_once(game):
    gm, mira, tobin = game.everyone()
    mira.grab((3, 3), (5, 2))
    for watcher in gm, tobin:
        watcher.sees_label(RANGER, "Held by Mira")
        watcher.until("Math.abs(room.position(arg).x - 5632) < 40", RANGER)
    expect(gm.page.get_by_role("region", name="Being moved")).to_contain_text("s left")
    assert game.moves() == []
    mira.drop()
    for seat in gm, mira, tobin:
        seat.sees(RANGER, (5, 2))
        seat.sees_label(RANGER, None)
    game.stores(RANGER, **centre(5, 2))
    assert len(game.moves()) == 1


def test_a_contested_grab_has_one_winner_and_the_loser_can_wait(game):
    gm, mira, tobin = game.everyone()
    mira.grab((2, 4))
    tobin.sees_label(MULE, "Held by Mira")
    tobin.drag((2, 4), (1, 6))
    tobin.reads("Mira is already moving Mule.")
    tobin.press("Wait for it")
    tobin.reads("Waiting for Mira to let go of Mule.")
    mira.move((1, 2))
    mira.drop()
    tobin.reads("You are holding Mule.")
    tobin.keys("ArrowDown", "Enter")
    game.stores(MULE, **centre(1, 3))
    for seat in gm, mira, tobin:
        seat.sees(MULE, (1, 3))
    assert [move["viewer"] for move in game.moves()] == [MIRA, TOBIN]


@pytest.mark.parametrize(
    ("change", "words"),
    [({"hidden": True}, "Mule is no longer in view."), ({"locked": True}, "Mule is locked")],
)
def test_a_waiter_that_loses_its_right_is_refused(game, change, words):
    gm, tobin = game.join(GM), game.join(TOBIN)
    gm.grab((2, 4))
    tobin.sees_label(MULE, "Held by Warden")
    tobin.click((2, 4))
    tobin.press("Wait for it")
    tobin.until("room.lease(arg)", MULE, "waiting")
    game.api.update_entity(MULE, **change)
    tobin.reads(words)
    gm.drop()
    tobin.eventually(game.api.leases, [])


def test_an_override_glides_the_token_back(game):
    gm, mira, tobin = game.everyone()
    mira.grab((3, 3), (5, 2))
    tobin.until("room.position(arg).x > 5000", RANGER)
    tobin.ask("void room.on('move', ({id}) => window.glide = table.motion.glide(id))")
    gm.press("Override")
    mira.reads("The GM stepped in, so Ranger went back.")
    mira.move((6, 6))
    mira.drop()
    for seat in gm, mira, tobin:
        seat.sees(RANGER, (3, 3))
    assert tobin.ask("[glide.to.cause, glide.duration > 300]") == ["returned", True]
    assert game.moves() == []


def test_the_gm_takes_over(game):
    gm, mira = game.join(GM), game.join(MIRA)
    mira.grab((3, 3), (5, 2))
    gm.press("Take over")
    mira.sees_label(RANGER, "Held by Warden")
    mira.drop()
    gm.sees(RANGER, (3, 3))
    gm.drag((3, 3), (1, 1))
    game.stores(RANGER, **centre(1, 1))
    assert [move["viewer"] for move in game.moves()] == [GM]


def test_a_stalled_holder_expires(game):
    gm, mira, tobin = game.everyone()
    mira.grab((3, 3), (5, 2))
    tobin.until("room.position(arg).x > 5000", RANGER)
    mira.ask("window.stalled = true")
    mira.reads("Your connection stalled, so Ranger went back.")
    for seat in gm, mira, tobin:
        seat.sees(RANGER, (3, 3))
    gm.reads("Nobody is holding a token.")


def test_review_approves_refuses_and_withdraws(game):
    gm, mira, tobin = game.everyone()
    gm.tab("Room")
    gm.page.get_by_label("Approve moves").click()
    mira.until("room.scene.review")
    mira.drag((3, 3), (3, 1), (4, 1))
    tobin.drag((3, 5), (5, 5))
    mira.reads("Waiting for the GM to approve the move of Ranger.")
    tobin.sees_label(RANGER, "Mira awaits approval")
    gm.reads("2 moves awaiting your approval.")
    path = gm.ask("table.trails.get(arg)", RANGER)
    assert (path[0], path[-1]) == (centre(3, 3), centre(4, 1))
    gm.press("Review")
    gm.press("Approve", row="Ranger")
    mira.reads("The GM approved the move of Ranger.")
    gm.press("Refuse", row="Cleric")
    tobin.reads("The GM did not allow that move, so Cleric went back.")
    tobin.sees(CLERIC, (3, 5))
    tobin.drag((3, 5), (4, 6))
    tobin.press("Withdraw")
    gm.eventually(game.api.leases, [])
    tobin.sees(CLERIC, (3, 5))
    assert [(move["entity"], move["approved_by"]) for move in game.moves()] == [(RANGER, GM)]


def test_a_ruling_brings_the_gms_message_as_text(game):
    game.api.update(review=True)
    gm, mira = game.join(GM), game.join(MIRA)
    mira.keys("a")
    mira.drag((3, 3), (5, 3))
    gm.page.get_by_label("Message for the player").fill("<b>Too far</b>")
    gm.press("Refuse", row="Ranger, Mule")
    mira.reads("so Ranger went back. The GM says: “<b>Too far</b>”")
    mira.sees(RANGER, (3, 3))
    mira.sees(MULE, (2, 4))
    mira.drag((3, 3), (5, 3))
    mira.until("room.lease(arg)", RANGER, "review")
    move = game.call("GET", "/leases")[0]["id"]
    ruling = {"id": move, "stop_at": list(centre(4, 3).values()), "message": "A trap!"}
    game.call("POST", f"/leases/{RANGER}/approve", json=ruling)
    mira.reads("The GM stopped Ranger part of the way. The GM says: “A trap!”")
    mira.sees(RANGER, (4, 3))
    mira.sees(MULE, (3, 4))


def test_a_click_in_a_second_window_saves_nothing(game):
    first, second = game.join(MIRA), game.join(MIRA)
    first.click((3, 3))
    first.keys("ArrowRight")
    second.sees(RANGER, (4, 3))
    second.click((4, 3))
    first.reads("You picked up Ranger in another window")
    for seat in first, second:
        seat.sees(RANGER, (3, 3))
    assert (game.api.leases(), game.moves()) == ([], [])


def test_a_drag_survives_a_reconnect(game):
    gm, mira, tobin = game.everyone()
    mira.grab((3, 3), (5, 2))
    tobin.sees_label(RANGER, "Held by Mira")
    # Just after a renewal, so that a slow machine has the whole lease to reconnect in.
    mira.ask("""new Promise(cut => {
        const socket = sockets[0], send = socket.send;
        socket.send = bytes => {
            send.call(socket, bytes);
            if (bytes[7] === "1".charCodeAt(0)) cut(socket.close());
        };
    })""")
    mira.until("[sockets.length, room.status, room.lease(arg)]", RANGER, [2, "live", "held"])
    mira.move((5, 4))
    mira.drop()
    game.stores(RANGER, **centre(5, 4))
    for seat in gm, mira, tobin:
        seat.sees(RANGER, (5, 4))


def test_the_table_comes_back_after_a_restart(browser, server):
    with Game(browser, server) as game:
        gm, mira = game.join(GM), game.join(MIRA)
        mira.grab((3, 3), (5, 2))
        gm.sees_label(RANGER, "Held by Mira")
        server.kill()
        status = mira.page.get_by_role("status", name="Connection")
        expect(status).to_have_text("Reconnecting…")
        server.start()
        mira.reads("There was no connection, so Ranger did not move.")
        expect(status).to_have_text("Connected")
        mira.drop()
        mira.sees(RANGER, (3, 3))
        mira.drag((3, 3), (4, 4))
        gm.sees(RANGER, (4, 4))
        gm.tab("Timeline")
        gm.reads("Moved Ranger")


def test_unseen_drags_leave_no_trace_in_a_players_frames(game):
    gm, *players = game.everyone()
    gm.drag((5, 1), (4, 3), (5, 5))
    gm.drag((9, 3), (10, 6))
    game.stores(LURKER, **centre(5, 5))
    game.stores(GHOUL, **centre(10, 6))

    def mentions(seat, entity):
        # On the wire, each half of a UUID is little-endian.
        return UUID(entity).bytes[7::-1] in b"".join(seat.frames)

    assert mentions(gm, LURKER) and mentions(gm, GHOUL)
    for player in players:
        player.hears_ticks(21)
        assert mentions(player, MULE)
        assert not mentions(player, LURKER) and not mentions(player, GHOUL)
        _snapshot, *rest = map(decode_message, player.frames)
        assert rest
        for message in rest:
            assert isinstance(message, Delta)
            assert (message.tick % 20, message.upserts, message.removed) == (0, [], [])


def test_a_page_whose_timers_never_run_keeps_its_lease(game):
    frozen = "window.setTimeout = window.setInterval = window.requestAnimationFrame = () => 0;"
    mira = game.join(MIRA, script=frozen)
    mira.ask("void (window.drag = room.drag(arg)).moveBy(1024, 0)", RANGER)
    mira.hears_ticks(100)
    assert mira.ask("drag.drop()")[0]["result"] == "saved"
    assert mira.ask("sockets.length") == 1
    game.stores(RANGER, **centre(4, 3))

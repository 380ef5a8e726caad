"""One person at the table: input, walls, fog and what the page says."""

from uuid import uuid4

from playwright.sync_api import expect

from tests.browser.game import CLERIC, GHOUL, GM, MIRA, MULE, RANGER, SLOW_LINK, centre

PHONE = {"viewport": {"width": 390, "height": 760}, "has_touch": True, "is_mobile": True}


def test_a_selection_moves_together_and_escape_puts_it_back(game):
    mira = game.join(MIRA)
    mira.page.keyboard.down("Shift")
    mira.drag((1, 2), (4, 6))
    mira.page.keyboard.up("Shift")
    assert set(mira.ask("[...table.selection]")) == {RANGER, MULE}
    mira.grab((3, 3), (5, 1))
    mira.eventually(lambda: len(game.api.leases()), 2)
    mira.keys("Escape")
    mira.drop()
    mira.sees(RANGER, (3, 3))
    mira.sees(MULE, (2, 4))
    assert game.moves() == []
    mira.drag((3, 3), (4, 2))
    game.stores(RANGER, **centre(4, 2))
    game.stores(MULE, **centre(3, 3))


def test_a_wall_stops_a_group_as_a_whole(game):
    """The mule's row passes the end of the wall, but the ranger's does not."""
    game.api.update_entity(MULE, **centre(3, 7))
    mira = game.join(MIRA)
    mira.sees(MULE, (3, 7))
    unchecked = """(drag => (drag.moveBy(6144, 0), drag.drop()))(
        room.drag(arg, {stopAtWalls: false}))"""
    assert [each["cause"] for each in mira.ask(unchecked, [MULE, RANGER])] == ["blocked"] * 2
    mira.sees(MULE, (3, 7))
    mira.sees(RANGER, (3, 3))
    mira.keys("a")
    mira.drag((3, 3), (9, 3))
    game.stores(RANGER, **centre(6, 3))
    game.stores(MULE, **centre(6, 7))
    _placed, first, second = game.moves()
    assert first["step"] == second["step"]


def test_a_token_steps_off_a_wall_that_it_was_put_on(game):
    game.api.update_entity(RANGER, **centre(6.5, 1))
    game.join(MIRA).drag((6.5, 1), (5, 2))
    game.stores(RANGER, **centre(5, 2))


def test_walls_stop_a_drag_and_a_quick_way_round_is_accepted(game):
    mira = game.join(MIRA)
    mira.drag((3, 3), (9, 3))
    game.stores(RANGER, **centre(6, 3))
    mira.sees(RANGER, (6, 3))
    mira.drag((6, 3), (6, 7), (8, 7), (8, 2))
    game.stores(RANGER, **centre(8, 2))


def test_the_keyboard_walks_to_a_door_and_opens_it_and_the_fog_lifts(game):
    mira = game.join(MIRA, script=SLOW_LINK)
    mira.eventually(lambda: [mira.is_dark((4, 3)), mira.is_dark((9, 3))], [False, True])
    mira.keys("n", "n", "ArrowRight", "ArrowRight", "ArrowRight", "Enter")
    game.stores(RANGER, **centre(6, 3))
    mira.sees(GHOUL, None)
    mira.keys("d")
    mira.sees(GHOUL, (9, 3))
    mira.eventually(lambda: mira.is_dark((9, 3)), False)


def test_a_door_has_a_badge_only_while_it_is_in_sight(game):
    mira = game.join(MIRA)
    mira.until("table.litDoors.length", expected=1)
    game.api.update_entity(RANGER, sight=2048)
    mira.until("table.litDoors.length", expected=0)


def test_a_player_is_told_which_token_is_theirs_and_can_find_it(game):
    mira = game.join(MIRA)
    mira.drag((5, 6), (1, 2))
    assert mira.ask("table.camera.centre") != centre(3, 3)
    mira.press("You play Ranger")
    assert mira.ask("table.camera.centre") == centre(3, 3)
    mira.keys("ArrowUp", "Enter")
    game.stores(RANGER, **centre(3, 2))


def test_touch_drags_pans_and_pinches_on_a_phone(game):
    mira = game.join(MIRA, **PHONE)
    devtools = mira.page.context.new_cdp_session(mira.page)

    def swipe(start, end):
        for kind, fingers in ("touchStart", start), ("touchMove", end), ("touchEnd", []):
            points = [{"x": x, "y": y, "id": i} for i, (x, y) in enumerate(fingers)]
            devtools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    swipe([mira.pixel((3, 3))], [mira.pixel((5, 2))])
    game.stores(RANGER, **centre(5, 2))
    before = mira.ask("({x: table.camera.centre.x, scale: table.camera.scale})")
    swipe([(200, 650)], [(100, 650)])
    mira.until("table.camera.centre.x > arg.x", before)
    swipe([(150, 650), (250, 650)], [(100, 650), (300, 650)])
    mira.until("Math.round(table.camera.scale / arg.scale)", before, 2)


def test_the_wheel_zooms_about_the_pointer(game):
    gm = game.join(GM)
    scale, (x, y) = gm.ask("table.camera.scale"), gm.pixel((3, 3))
    gm.page.mouse.move(x, y)
    gm.page.mouse.wheel(0, -200)
    gm.until("table.camera.scale > arg", scale)
    assert all(abs(a - b) < 2 for a, b in zip(gm.pixel((3, 3)), (x, y), strict=True))


def test_refusals_are_explained(game):
    mira = game.join(MIRA)
    mira.drag((3, 5), (5, 5))
    mira.reads("Cleric is not yours to move.")
    mira.sees(CLERIC, (3, 5))
    mira.click((6.5, 3))
    mira.reads("That did not work")
    game.call("PATCH", "", json={"turn": [CLERIC]})
    mira.reads("It is not your turn.")
    mira.drag((3, 3), (5, 3))
    mira.reads("It is not your turn to move Ranger.")
    mira.sees(RANGER, (3, 3))
    game.api.update(paused=True)
    mira.reads("The GM has paused the game.")
    mira.drag((3, 3), (5, 3))
    mira.reads("The game is paused, so nothing can be moved.")
    mira.sees(RANGER, (3, 3))


def test_a_player_with_no_token_is_told_why_it_is_dark(game):
    seat = game.join(str(uuid4()))
    seat.reads("You have no token yet, and you see only what your tokens see.")
    seat.drag((1, 1), (2, 2))
    seat.eventually(lambda: seat.is_dark((5, 3)))


def test_a_missing_or_bad_link_is_explained(game):
    seat = game.visit(game.server.url)
    seat.reads("Ask your GM for an invitation")
    seat.reads("descent-lease gm link GM")
    for token in "cut-short", "not%20even%20a%20subprotocol":
        seat = game.visit(f"{game.server.url}/#room={game.id}&token={token}")
        seat.reads("This link has expired or is incomplete")


def test_names_stay_text_and_nothing_comes_from_another_host(game):
    markup = "<img src=x id=injected>"
    game.api.update(name=markup)
    game.api.update_entity(RANGER, name=markup, data={"colour": "url(x)"})
    game.api.invite(name=markup)
    gm = game.join(GM)
    for tab in "Tokens", "People", "Timeline":
        gm.tab(tab)
        expect(gm.page.get_by_role("tabpanel", name=tab)).to_contain_text(markup)
    expect(gm.page.locator("#injected")).to_have_count(0)
    fetched = gm.ask("performance.getEntriesByType('resource').map(entry => entry.name)")
    assert all(url.startswith(game.server.url) and not url.endswith("/x") for url in fetched)
    assert "default-src 'self'" in gm.page.reload().headers["content-security-policy"]

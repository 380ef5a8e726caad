"""The secret map, as a player's browser gets it and draws it."""

import json
import re
from uuid import UUID, uuid4

import numpy as np
import pyvips

from descent_lease.core.limits import SQUARE
from tests.browser.game import DOOR, GM, MIRA, RANGER, Game, centre, crypt

GREEN, MAGENTA, BLACK = (0, 255, 0), (255, 0, 255), (0, 0, 0)
VAULT_DOOR = str(uuid4())
# No other number in the room is one of these.
VAULT_X, VAULT_Y = 11_437, 6_211

# Notes each colour that a frame shows under the fog at a point.
WATCH_FLOOR = """void (window.colours = new Set(), function note() {
    const {x, y} = table.camera.toScreen(arg);
    const [red, green] = table.floor.element.getContext("2d").getImageData(x, y, 1, 1).data;
    colours.add(green > 127 && red < 127);
    requestAnimationFrame(note);
}())"""


def crypt_with_vault():
    """The south-east corner is a shut vault, with a wall and a door inside it."""
    room = crypt()
    corners = [[9 * SQUARE, 8 * SQUARE], [9 * SQUARE, 5 * SQUARE], [12 * SQUARE, 5 * SQUARE]]
    room["walls"] += [
        {"a": corners[0], "b": corners[1]},
        {"a": corners[1], "b": corners[2]},
        {"a": [VAULT_X, VAULT_Y], "b": [VAULT_X, 7 * SQUARE]},
        {"a": [VAULT_X, VAULT_Y], "b": [10 * SQUARE, VAULT_Y], "door": "closed", "id": VAULT_DOOR},
    ]
    return room


def paint(game, square=200):
    """The floor is green. The vault's is magenta, from just over a quarter of a square in."""
    pixels = np.full((8 * square, 12 * square, 3), GREEN, np.uint8)
    pixels[int(5.26 * square) :, int(9.26 * square) :] = MAGENTA
    game.call("PUT", "/picture", content=pyvips.Image.new_from_array(pixels).pngsave_buffer())


def traces_of_the_vault(seat):
    """Look at every level of the picture, then search all that the browser was sent."""
    levels = seat.ask("table.map.tiles.layout.levels")
    for level in range(levels):
        seat.ask("table.camera.lookAt(arg[0], arg[1])", [centre(9, 5), 200 / SQUARE / 2**level])
        seat.hears_ticks(2)
        seat.settles()
    seat.ask("room.fetchPicture().then(() => null)")
    answers = seat.answers()
    found = set()
    pictures = [(r.url, body) for r, body in answers if "/tiles/" in r.url or "/picture" in r.url]
    assert {url.split("/")[-3] for url, _ in pictures} >= {str(level) for level in range(levels)}
    for body in filter(None, (body for _, body in pictures)):
        pixels = pyvips.Image.new_from_buffer(body, "").colourspace("srgb").numpy().astype(int)
        if (np.minimum(pixels[..., 0], pixels[..., 2]) - pixels[..., 1] > 48).any():
            found.add("colour")
    texts = [body for response, body in answers if "json" in response.headers["content-type"]]
    headers = [json.dumps(response.headers).encode() for response, _ in answers]
    everything = b"".join([*(body for _, body in answers), *headers, *seat.frames])
    raw = UUID(VAULT_DOOR).bytes
    if any(mark in everything for mark in (VAULT_DOOR.encode(), raw[:8], raw[:8][::-1])):
        found.add("door")
    for number in VAULT_X, VAULT_Y:
        as_json = re.compile(rb"[\[,:] ?%d[\],}]" % number)
        as_binary = number.to_bytes(4, "little")
        if any(map(as_json.search, texts)) or any(as_binary in each for each in seat.frames):
            found.add("wall")
    return found


def test_a_walk_past_a_vault_brings_the_browser_no_trace_of_it(browser, shared_server):
    with Game(browser, shared_server, crypt_with_vault()) as game:
        paint(game)
        mira = game.join(MIRA, record=True)
        mira.settles()
        for walk in [(3, 3), (6, 7), (8, 7)], [(8, 7), (8, 4)], [(8, 4), (11, 4)]:
            mira.drag(*walk)
            game.stores(RANGER, **centre(*walk[-1]))
            mira.eventually(
                lambda end=walk[-1]: [mira.shade(end), mira.floor(end)], ["clear", GREEN]
            )
        assert (mira.shade((10, 6)), mira.floor((10, 6))) == ("dark", BLACK)
        assert traces_of_the_vault(mira) == set()
        # The same search does find the vault once it is revealed.
        game.call("POST", "/explored", json={"action": "reveal"})
        mira.until("table.shaded.explored.has(arg)", centre(10, 6))
        assert traces_of_the_vault(mira) == {"colour", "door", "wall"}


def test_the_same_ground_is_explored_after_a_restart_and_a_reload(browser, server):
    with Game(browser, server) as game:
        paint(game)
        mira = game.join(MIRA)
        mira.eventually(lambda: mira.shade((8, 1)), "dark")
        mira.drag((3, 3), (6, 7), (8, 7))
        game.stores(RANGER, **centre(8, 7))
        mira.drag((8, 7), (6, 7), (3, 3))
        game.stores(RANGER, **centre(3, 3))
        mira.eventually(lambda: mira.shade((8, 1)), "remembered")
        known = "[room.scene?.explored, room.scene?.walls]"
        before = mira.ask(known)
        server.kill()
        server.start()
        mira.page.reload()
        mira.until(known, expected=before)
        mira.eventually(lambda: [mira.shade((8, 1)), mira.floor((8, 1))], ["remembered", GREEN])


def test_only_changed_tiles_are_fetched_again_and_none_blinks(game):
    paint(game)
    mira = game.join(MIRA, record=True, viewport={"width": 1900, "height": 1300})
    mira.ask("table.camera.lookAt(arg, 150 / 1024)", centre(5.5, 3.5))
    mira.hears_ticks(2)
    mira.settles()
    mira.answers()
    mira.ask(WATCH_FLOOR, centre(6, 3))
    game.api.update_wall(DOOR, door="open")
    mira.eventually(lambda: [mira.shade((9, 3)), mira.floor((9, 3))], ["clear", GREEN])
    mira.settles()
    columns = {r.url.split("/")[-2] for r, _ in mira.answers() if "/tiles/0/" in r.url}
    assert columns == {"2", "3", "4"}
    assert mira.ask("[...colours]") == [True]


def test_tiles_that_fail_are_fetched_again(game):
    paint(game)
    mira = game.join(MIRA)
    mira.settles()
    failed = []
    mira.page.route("**/tiles/**", lambda route: (failed.append(route), route.abort()))
    game.api.update_wall(DOOR, door="open")
    mira.eventually(lambda: bool(failed) and mira.shade((9, 3)), "clear")
    assert (mira.floor((4, 3)), mira.floor((9, 3))) == (GREEN, BLACK)
    mira.page.unroute("**/tiles/**")
    mira.eventually(lambda: mira.floor((9, 3)), GREEN)


def test_viewing_as_a_player_shows_their_map_and_keeps_up(game):
    paint(game)
    mira, gm = game.join(MIRA), game.join(GM)
    gm.eventually(lambda: gm.floor((9, 3)), GREEN)
    gm.tab("People")
    gm.press("View as", row="Mira")

    def both_show(shade, colour):
        for seat in mira, gm:
            seat.eventually(lambda s=seat: [s.shade((9, 3)), s.floor((9, 3))], [shade, colour])
        gm.eventually(lambda: gm.ask("table.map.scene") == mira.ask("room.scene"))

    both_show("dark", BLACK)
    game.api.update_wall(DOOR, door="open")
    both_show("clear", GREEN)
    game.api.update_wall(DOOR, door="closed")
    both_show("remembered", GREEN)
    game.call("POST", "/explored", json={"action": "cover"})
    both_show("dark", BLACK)
    gm.press("Back to GM view")
    gm.eventually(lambda: gm.floor((9, 3)), GREEN)


def test_the_console_reveals_covers_and_opens_the_map(game):
    mira, gm = game.join(MIRA), game.join(GM)
    gm.tab("Room")
    for label, shade in ("Reveal all", "remembered"), ("Cover all", "dark"):
        gm.press(label)
        gm.press(label)
        mira.eventually(lambda: [mira.shade((4, 3)), mira.shade((9, 1))], ["clear", shade])
    gm.page.get_by_label("Players know the whole map").click()
    mira.eventually(lambda: mira.shade((9, 1)), "remembered")
    gm.tab("Timeline")
    for text in "Revealed all of the map", "Covered all of the map", "Opened the map to players":
        gm.reads(text)


def test_a_door_shows_as_locked_once_it_has_been_tried(game):
    game.api.update_wall(DOOR, door="locked")
    game.api.update_entity(RANGER, **centre(6, 2.6))
    mira = game.join(MIRA)
    doors = "table.litDoors.map(wall => wall.door)"
    mira.until(doors, expected=["closed"])
    mira.click((6.5, 3))
    mira.reads("the door is locked")
    mira.until(doors, expected=["locked"])
    game.api.update_wall(DOOR, door="closed")
    mira.until(doors, expected=["closed"])


def test_a_drop_beyond_an_unseen_wall_stops_short_and_says_why(browser, shared_server):
    room = crypt()
    room["entities"][0]["sight"] = 2 * SQUARE
    with Game(browser, shared_server, room) as game:
        mira = game.join(MIRA)
        mira.drag((3, 3), (9, 3))
        mira.reads("Ranger stopped short: a wall that you could not see was in the way.")
        rest = {key: game.api.entity(RANGER)[key] for key in "xy"}
        assert 6.5 * SQUARE < rest["x"] < 7 * SQUARE
        mira.until("table.positionOf(room.entities.get(arg))", RANGER, rest)
        mira.until("table.litDoors.length", expected=1)
        mira.drag((6.3, 3), (9, 1))
        game.stores(RANGER, **centre(6, 1))

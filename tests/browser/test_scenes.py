"""Several scenes: travel, the GM's switcher, grids, darkness and spectators."""

import random
from uuid import uuid4

import pytest
from playwright.sync_api import expect

from descent_lease.core.geometry.grid import Grid
from descent_lease.core.limits import SQUARE
from tests.browser.game import CLERIC, GM, MIRA, MULE, RANGER, SLOW_LINK, TOBIN, centre

PICTURE_WIDTH = "table.floor.cache.isCurrent && table.shaded?.tiles?.layout.width"

# Notes what each frame shows: the scene, its picture's width and whether Mule is there.
RECORD_FRAMES = """void (window.shown = new Set(), function note() {
    if (!table.surface.classList.contains("blank")) shown.add([
        table.shaded.scene.scene, table.shaded.tiles.layout.width, room.entities.has(arg),
    ].join());
    requestAnimationFrame(note);
}())"""


def add_cellar(game, **more):
    door = {"a": [2 * SQUARE, 0], "b": [2 * SQUARE, SQUARE], "door": "closed"}
    scene = {"name": "Cellar", "width": 12 * SQUARE, "height": 8 * SQUARE, "walls": [door]}
    game.call("PUT", "/scenes/cellar", json=scene | more)


def picture(seat, width):
    return seat.page.screenshot(clip={"x": 0, "y": 0, "width": width, "height": 20})


def test_a_players_page_follows_their_token_to_another_scene(game):
    add_cellar(game)
    gm = game.join(GM)
    game.call("PUT", "/picture", content=picture(gm, 30))
    game.call("PUT", "/picture?scene=cellar", content=picture(gm, 40))
    mira = game.join(MIRA, script=SLOW_LINK)
    mira.until(PICTURE_WIDTH, expected=30)
    mira.ask(RECORD_FRAMES, MULE)
    gm.click((3, 3))
    gm.tab("Tokens")
    gm.press("Send")
    game.stores(RANGER, scene="cellar", **centre(6, 4))
    mira.until(PICTURE_WIDTH, expected=40)
    mira.sees(RANGER, (6, 4))
    assert mira.ask("table.camera.centre") == centre(6, 4)
    mira.eventually(lambda: mira.is_dark((9, 3)), False)
    assert set(mira.ask("[...shown]")) <= {"main,30,true", "cellar,40,false"}
    mira.drag((6, 4), (2, 0))
    game.stores(RANGER, **centre(2, 0))
    mira.keys("d")
    mira.until("room.scene.walls[0].door", expected="open")
    gm.press("Go there")
    gm.sees(RANGER, (2, 0))
    gm.tab("Timeline")
    gm.reads("Sent Ranger to Cellar")
    gm.reads("Added the scene Cellar")


def test_the_console_changes_only_the_scene_on_show(game):
    add_cellar(game)
    gm, before = game.join(GM), game.call("GET", "/scenes/main")
    gm.page.get_by_label("Scene", exact=True).select_option("Cellar")
    gm.until("room.scene?.scene", expected="cellar")
    gm.page.reload()
    gm.until("room.scene?.scene", expected="cellar")
    gm.tab("Room")
    gm.page.get_by_role("combobox", name="Door 1").select_option("Locked")
    gm.page.get_by_label("Players see only").click()
    gm.until("[room.scene.walls[0].door, room.scene.fog]", expected=["locked", False])
    file = {"name": "floor.png", "mimeType": "image/png", "buffer": picture(gm, 40)}
    gm.page.get_by_label("Map file").set_input_files(file)
    gm.press("Replace picture")
    gm.until(PICTURE_WIDTH, expected=40)
    gm.press("Close")
    gm.tab("Tokens")
    gm.press("Add token")
    gm.until("room.entities.size", expected=1)
    assert game.call("GET", "/scenes/main") == before
    assert game.call("GET", "/scene")["picture"] is None


def test_the_gm_hears_of_players_and_moves_in_another_scene(game):
    add_cellar(game)
    game.api.update(review=True)
    game.call("POST", "/send", json={"entities": [RANGER], "scene": "cellar"})
    mira, gm = game.join(MIRA), game.join(GM)
    mira.drag((6, 4), (8, 4))
    gm.reads("2 squares, by Mira, in Cellar")
    gm.press("Approve", row="Ranger")
    game.stores(RANGER, **centre(8, 4))
    gm.tab("People")
    gm.reads("Here · 1 token")
    gm.press("View as", row="Mira")
    gm.press("Go there")
    gm.sees(RANGER, (8, 4))


@pytest.mark.parametrize("kind", ["square", "hex-odd-r", "hex-even-r", "hex-odd-q", "hex-even-q"])
def test_the_client_snaps_and_measures_on_the_servers_grid(game, kind):
    grid, chance = Grid(kind, (300, -70)), random.Random(1)
    paths = [[[chance.randint(-9000, 9000) for _ in "xy"] for _ in "ab"] for _ in range(300)]
    script = """async ([scene, paths]) => {
        const {snap, measure} = await import("./descent-lease.js");
        return paths.map(([[x, y], end]) =>
            [Object.values(snap({x, y}, 1024, scene)), measure([[x, y], end], scene)]);
    }"""
    scene = {"grid": kind, "grid_origin": [300, -70]}
    assert game.visit(game.server.url).page.evaluate(script, [scene, paths]) == [
        [list(grid.centre(grid.cell_at(a))), grid.steps(grid.cell_at(a), grid.cell_at(b))]
        for a, b in paths
    ]


def test_a_dark_scene_shows_only_what_is_lit_or_within_darkvision(game):
    game.call("PATCH", "/scenes/main", json={"dark": True})
    game.call("PATCH", f"/entities/{CLERIC}", json={"light": 2 * SQUARE})
    mira = game.join(MIRA)
    # The room was explored before it went dark.
    mira.eventually(lambda: [mira.shade((3, 6)), mira.shade((3, 1))], ["clear", "remembered"])
    game.call("PATCH", f"/entities/{RANGER}", json={"darkvision": 3 * SQUARE})
    mira.eventually(lambda: [mira.shade((3, 6)), mira.shade((3, 1))], ["clear", "darkvision"])


def test_a_spectator_sees_through_a_token_and_can_grab_nothing(game):
    invited = game.call("POST", "/viewers", json={"name": "Wren", "role": "spectator"})
    wren = game.follow(invited["link"])
    wren.reads("The map is dark until the GM lets you see through a token.")
    game.call("PATCH", f"/entities/{RANGER}", json={"observers": [invited["id"]]})
    wren.reads("You are a spectator, so you can look but not move anything.")
    wren.eventually(lambda: [wren.is_dark((4, 3)), wren.is_dark((9, 3))], [False, True])
    wren.ask("void room.on('lease', () => window.asked = true)")
    wren.drag((2, 4), (4, 4))
    wren.keys("n", "ArrowUp", "Enter")
    wren.sees(MULE, (2, 4))
    assert wren.ask("window.asked") is None
    gm = game.join(GM)
    gm.tab("People")
    row = gm.page.get_by_role("listitem").filter(has_text="Wren")
    expect(row).to_contain_text("Here · Spectator")
    expect(row).not_to_contain_text("Give a token")


def test_a_player_can_wait_for_a_disguised_token_whose_holder_is_secret(game):
    id = str(uuid4())
    token = {"alias": "Cart", "shared": True, "owners": [MIRA], **centre(1, 1)}
    game.call("PUT", f"/entities/{id}", json=token)
    mira, tobin = game.join(MIRA), game.join(TOBIN)
    mira.grab((1, 1))
    mira.until("room.lease(arg)", id, "held")
    tobin.click((1, 1))
    tobin.reads("Someone else is already moving Cart.")
    tobin.press("Wait for it")
    tobin.hears_ticks(50)
    assert sum(frame[4:8] == b"DVLR" for frame in tobin.frames) < 10
    mira.drop()
    tobin.reads("You are holding Cart.")

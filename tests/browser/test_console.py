"""The GM's panels."""

import base64
import json
import re

from playwright.sync_api import expect

from tests.browser.game import DOOR, GHOUL, GM, LURKER, MIRA, RANGER, centre

UUID_PATTERN = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-")


def drop_file(seat, name, text):
    script = """([name, text]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([text], name));
        document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
    }"""
    seat.page.evaluate(script, [name, text])


def test_from_a_map_file_to_four_friends_playing(game):
    gm = game.join(GM)
    picture = gm.page.screenshot(clip={"x": 0, "y": 0, "width": 100, "height": 80})
    universal_vtt = {
        "format": 0.3,
        "resolution": {
            "map_origin": {"x": 0, "y": 0},
            "map_size": {"x": 10, "y": 8},
            "pixels_per_grid": 10,
        },
        "line_of_sight": [[{"x": 6, "y": 0}, {"x": 6, "y": 8}]],
        "portals": [],
        "image": base64.b64encode(picture).decode(),
    }
    drop_file(gm, "cellar.dd2vtt", json.dumps(universal_vtt))
    gm.reads("Loaded.")
    gm.press("Close")
    gm.until("[room.sceneId, room.scene?.width]", expected=["cellar", 10 * 1024])
    gm.press("Invite")
    links = {}
    for name in "Mira", "Tobin", "Oda", "Wren":
        gm.page.get_by_label("Player\u2019s name").fill(name)
        gm.keys("Enter")
        links[name] = gm.page.get_by_label(f"Link for {name}").input_value()
    gm.press("Done")
    entities = game.api.get()["entities"]
    assert sum(entity["scene"] == "main" for entity in entities) == 5
    assert len({(each["x"], each["y"]) for each in entities if each["scene"] == "cellar"}) == 4
    for name, link in links.items():
        friend = game.follow(link)
        friend.until("room.entities.size", expected=4)
        friend.until("table.shaded?.tiles.layout.width", expected=100)
        friend.keys("n", "ArrowUp", "Enter")
        gm.tab("Timeline")
        gm.reads(f"Moved {name} 1 square")
        friend.page.close()
    for tab in "Live", "Tokens", "People", "Timeline", "Room":
        gm.tab(tab)
        expect(gm.page.get_by_role("complementary")).not_to_contain_text(UUID_PATTERN)


def test_a_bad_file_is_explained_and_changes_nothing(game):
    gm, before = game.join(GM), game.api.get()
    drop_file(gm, "notes.txt", "not a map")
    gm.reads("It was not loaded")
    assert game.api.get() == before


def test_a_token_is_added_edited_assigned_and_deleted(game):
    mira, gm = game.join(MIRA), game.join(GM)
    gm.tab("Tokens")
    gm.press("Add token")
    editor = gm.page.get_by_role("region", name="Selected")
    expect(editor.get_by_label("Name")).to_have_value("New token")
    (added,) = gm.ask("[...table.selection]")
    editor.get_by_label("Hidden").click()
    game.stores(added, hidden=True)
    mira.sees(added, None)
    editor.get_by_label("Locked").click()
    editor.get_by_label("Mira").click()
    mira.until("room.entities.has(arg)", added)
    editor.get_by_label("Name").fill("Wolf")
    gm.click((9, 3))
    game.stores(added, name="Wolf", locked=True, owners=[MIRA])
    expect(editor.get_by_label("Name")).to_have_value("Ghoul")
    gm.press("Delete")
    gm.press("Cancel")
    game.stores(GHOUL, name="Ghoul")
    gm.press("Delete")
    gm.press("Delete")
    gm.sees(GHOUL, None)


def test_an_edit_of_several_tokens_is_one_step(game):
    gm = game.join(GM)
    gm.keys("a")
    gm.tab("Tokens")
    gm.page.get_by_role("region", name="Selected").get_by_label("Locked").click()
    game.stores(RANGER, locked=True)
    edits = [event for event in game.api.timeline() if event["kind"] == "entity_changed"]
    assert [event["step"] for event in edits] == [2] * 5


def test_the_timeline_starts_again_when_the_room_has_another_history(game):
    game.api.update_entity(GHOUL, hidden=True)
    gm = game.join(GM)
    gm.tab("Timeline")
    gm.reads("Hid Ghoul")
    stale = re.compile(r"/events\?after=3&history=")
    gm.page.route(
        stale, lambda route: route.continue_(url=route.request.url + "&history=old"), times=1
    )
    with gm.page.expect_response(lambda response: response.status == 409):
        game.api.update_entity(GHOUL, locked=True)
    game.api.update_entity(GHOUL, hidden=False)
    gm.reads("Revealed Ghoul")
    expect(gm.page.get_by_text("Hid Ghoul")).to_have_count(1)


def test_doors_and_pausing(game):
    gm, mira = game.join(GM), game.join(MIRA)
    gm.click((6.5, 3))
    mira.sees(GHOUL, (9, 3))
    gm.tab("Room")
    gm.page.get_by_role("combobox", name="Door 1").select_option("Locked")
    mira.sees(GHOUL, None)
    gm.click((6.5, 3))
    gm.reads("That door is locked.")
    doors = "room.scene.walls.flatMap(wall => wall.door ?? [])"
    mira.until(doors, expected=["closed"])
    gm.page.get_by_label("Secret").click()
    mira.until(doors, expected=[])
    gm.press("Pause")
    mira.reads("The GM has paused the game.")
    gm.press("Resume")
    expect(mira.page.get_by_text("has paused")).to_be_hidden()


def test_the_timeline_undoes_and_goes_back(game):
    for column in range(60):
        game.api.update_entity(GHOUL, x=9000 + column)
    gm = game.join(GM)
    gm.tab("Timeline")
    gm.drag((3, 3), (5, 3))
    gm.press("Undo", row="Moved Ranger 2 squares")
    gm.sees(RANGER, (3, 3))
    gm.press("Show earlier")
    gm.press("Go back", row="Created the room")
    gm.press("Go back")
    gm.reads("Went back to step 1")
    game.stores(GHOUL, **centre(9, 3))


def test_viewing_as_a_player_follows_the_servers_filter(game):
    game.join(MIRA)
    gm = game.join(GM)
    gm.tab("People")
    gm.press("View as", row="Mira")
    shown = "table.entities().map(entity => entity.name).sort()"
    gm.until(shown, expected=["Cleric", "Mule", "Ranger"])
    game.api.update_wall(DOOR, door="open")
    gm.until(shown, expected=["Cleric", "Ghoul", "Mule", "Ranger"])
    gm.press("Back to GM view")
    gm.sees(LURKER, (5, 1))


def test_a_revoked_player_is_told_and_can_be_given_a_new_link(game):
    mira, gm = game.join(MIRA), game.join(GM)
    gm.tab("People")
    gm.press("Revoke", row="Mira")
    gm.press("Revoke")
    mira.reads("This link no longer opens this room")
    gm.press("New link", row="Revoked")
    link = gm.page.get_by_role("dialog").get_by_role("textbox").input_value()
    game.follow(link).sees(RANGER, (3, 3))


def test_the_tips_work_as_written_and_stay_dismissed(game):
    mira, gm = game.join(MIRA), game.join(GM)
    gm.reads("click their token and press an arrow key")
    mira.click((3, 3))
    mira.keys("ArrowRight")
    gm.sees(RANGER, (4, 3))
    gm.press("Override")
    mira.sees(RANGER, (3, 3))
    gm.press("Hide these tips")
    gm.page.reload()
    gm.reads("Nobody is holding a token.")
    expect(gm.page.get_by_role("region", name="Try this")).to_be_hidden()


def test_in_half_a_screen_the_console_lies_under_the_whole_map(game):
    gm = game.join(GM, viewport={"width": 1400, "height": 800})
    gm.page.set_viewport_size({"width": 760, "height": 800})
    gm.until("table.camera.width", expected=760)
    corners = [{"x": 0, "y": 0}, centre(11.5, 7.5)]
    assert gm.ask("arg.every(at => table.camera.shows(table.camera.toScreen(at)))", corners)
    gm.reads("Nobody is holding a token.")

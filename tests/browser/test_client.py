"""The client as a library: its messages, the documented example, and Node.js."""

import json
import re
import subprocess
from pathlib import Path
from uuid import UUID

import descent_lease
from descent_lease.core.codes import RELEASE, REQUEST
from descent_lease.core.ids import key_of
from descent_lease.wire import client_codec, server_codec
from tests.browser.game import CLERIC, GM, MIRA, MULE, RANGER, TOBIN, centre

GUIDE = Path(__file__).parents[2] / "docs/browser-client.md"
EXTREME = "ffffffff-0011-2233-8000-000000000001"


def call(seat, function, argument):
    script = (
        f"async arg => {{ const client = await import('./descent-lease.js'); return {function}; }}"
    )
    return seat.page.evaluate(script, argument)


def test_python_reads_what_typescript_writes(game):
    seat = game.visit(game.server.url)
    for verb, code, force in ("request", REQUEST, True), ("release", RELEASE, False):
        fields = {"verb": verb, "entity": EXTREME, "correlation": MULE, "force": force}
        command = server_codec.decode(bytes(call(seat, "[...client.encodeCommand(arg)]", fields)))
        assert (command.verb, command.force) == (code, force)
        assert (command.entity, command.correlation) == (key_of(EXTREME), key_of(MULE))
    rows = [{"id": EXTREME, "x": -(2**31), "y": 2**31 - 1}, {"id": MULE, "x": 0, "y": 7}]
    read = server_codec.decode(bytes(call(seat, "[...client.encodePositions(arg)]", rows)))
    assert [(row.key, row.x, row.y) for row in read] == [
        (key_of(row["id"]), row["x"], row["y"]) for row in rows
    ]


def test_typescript_reads_every_message_that_python_writes(game):
    fields = {"name": "Žofie 🐉", "size": 2048, "sight": 0, "owners": [MIRA, TOBIN], "shared": True}
    fields |= {"hidden": True, "data": {"hp": [7, None]}, "x": 100, "y": 200}
    fields |= {"light": 5, "darkvision": 6, "observers": [TOBIN], "alias": ""}
    private = {"visible_to": [TOBIN], "owner_data": [1], "gm_data": [2]}
    game.call("PUT", f"/entities/{EXTREME}", json=fields | private)
    fields |= {"visibleTo": [TOBIN], "ownerData": [1], "gmData": None}
    fields |= {"outOfTurn": False, "observed": False}
    mira = game.join(MIRA)
    mira.ask("void (window.drag = room.drag(arg)).moveTo(300, 400)", EXTREME)
    mira.until("room.entities.get(arg).x", EXTREME, 300)
    game.api.end_lease(EXTREME)
    mira.until("room.entities.get(arg).returned", EXTREME)

    frames = list(mira.frames)
    decode = "arg.map(frame => client.decodeMessage(new Uint8Array(frame)))"
    messages = call(mira, decode, [list(frame) for frame in frames])
    first = {message["kind"]: message for message in reversed(messages)}
    free = {"locked": False, "holder": None, "holderName": "", "inReview": False, "returned": False}
    assert {"id": EXTREME, **fields, **free} in first["snapshot"]["entities"]
    assert (first["snapshot"]["viewer"], first["snapshot"]["leaseTicks"]) == (MIRA, 40)
    assert first["snapshot"]["tick"] == client_codec.decode_message(frames[0]).tick
    assert first["answer"]["correlation"] == str(UUID(int=1))
    assert (first["answer"]["granted"], first["answer"]["holder"]) == (True, MIRA)
    assert first["positions"]["rows"] == [{"id": EXTREME, "x": 300, "y": 400}]
    assert (first["revoked"]["reason"], first["revoked"]["anchor"]) == (
        "forced",
        {"x": 100, "y": 200},
    )
    upserts = [entity for message in messages for entity in message.get("upserts", [])]
    assert [entity["holderName"] for entity in upserts] == ["Mira", ""]


def test_the_documented_example_runs_on_another_origin(game):
    example = re.search(r"```js\n(.*?)```", GUIDE.read_text(), re.DOTALL)[1]
    assert len(example.strip().splitlines()) <= 16
    gm = game.join(GM)
    # The same server under another name is another origin, and this route has no page policy.
    host = game.visit(game.server.url.replace("127.0.0.1", "localhost") + "/healthz")
    script = """async ([source, id, settings]) => {
        const url = URL.createObjectURL(new Blob([source], {type: "text/javascript"}));
        const canvas = Object.assign(document.createElement("canvas"), {width: 600, height: 400});
        canvas.style.cssText = "position: fixed; left: 0; top: 0";
        document.body.replaceChildren(canvas);
        await (await import(url)).addLeases(canvas, window.token = {}, id, settings).ready;
    }"""
    settings = {"url": game.server.url, "room": game.id, "jwt": game.token(MIRA)}
    source = example.replace('"descent-lease"', f'"{game.server.url}/descent-lease.js"')
    host.page.evaluate(script, [source, RANGER, settings | {"pixelsPerSquare": 50}])
    host.page.mouse.move(175, 175)
    host.page.mouse.down()
    host.page.mouse.move(270, 120)
    assert round(host.page.evaluate("token.x")) == 270
    host.page.mouse.up()
    game.stores(RANGER, **centre(5, 2))
    gm.sees(RANGER, (5, 2))
    gm.drag((5, 2), (1, 1))
    host.eventually(lambda: host.page.evaluate("token"), {"x": 75, "y": 75})


def test_the_module_runs_in_node(game, tmp_path):
    module = Path(descent_lease.__file__).with_name("static") / "descent-lease.js"
    (tmp_path / "client.mjs").write_bytes(module.read_bytes())
    options = {"url": game.server.url, "room": game.id, "token": game.token(MIRA)}
    (tmp_path / "main.mjs").write_text(f"""
        import {{ Room }} from "./client.mjs";
        const room = await new Room({json.dumps(options)}).ready;
        const drag = room.drag({json.dumps([RANGER, CLERIC])});
        drag.moveBy(1024, 0);
        console.log((await drag.drop()).map(outcome => outcome.result).join());
        room.close();
    """)
    command = ["node", "--experimental-websocket", tmp_path / "main.mjs"]
    assert subprocess.check_output(command, text=True, timeout=60) == "saved,forbidden\n"
    assert game.api.entity(RANGER)["x"] == centre(4, 3)["x"]

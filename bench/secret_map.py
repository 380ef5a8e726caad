"""A player explores a map in Chromium: how soon new ground shows, and what their browser is sent.

    python -m bench.secret_map MAP [--picture OUT]

Needs the dev extra, built pages and `chromium-headless-shell` on PATH.
"""

import argparse
import shutil
import statistics
import tempfile
from pathlib import Path

import numpy as np
import pyvips
from playwright.sync_api import Response, sync_playwright

from descent_lease.core.data import Json
from descent_lease.core.limits import SQUARE
from tests.browser.game import GM, IS_SETTLED, MIRA, RANGER, Connection, Game, centre
from tests.support.server import ServerProcess

WINDOW = {"width": 1440, "height": 900}
PIXELS_A_SQUARE = 100
PANEL_PIXELS = 900

# Notes when the first frame with the fog and all its tiles is drawn, and the bytes until then.
FIRST_VIEW = f"""(function look() {{
  const table = window.descentLease?.table;
  if (!table || !({IS_SETTLED})) return requestAnimationFrame(look);
  const sizes = performance.getEntries().map(entry => entry.transferSize ?? 0);
  window.firstView = [performance.now(), sizes.reduce((a, b) => a + b)];
}})();"""

# Opens the doors in reach, and heads for the explored square furthest from all that were stood on,
# or for a shut door. Gives the time from the drop's answer to new ground on screen, if any.
STEP = f"""(async () => {{
  const {{ isWalkable, SQUARE }} = await import("./descent-lease.js");
  const away = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
  const redrawn = async (before) => {{
    const deadline = performance.now() + 5000;
    do await new Promise(requestAnimationFrame);
    while ((room.map === before || !({IS_SETTLED})) && performance.now() < deadline);
  }};
  const here = room.position(arg), stood = (window.stood ??= []), tried = (window.tried ??= []);
  stood.push(here);
  const shutDoors = (near) => room.scene.walls.filter(({{ door, id, a, b }}) =>
    door === "closed" && !tried.includes(id) &&
    away(near, {{ x: (a[0] + b[0]) / 2, y: (a[1] + b[1]) / 2 }}) < SQUARE);
  for (const {{ id }} of shutDoors(here)) {{
    const before = room.map;
    tried.push(id);
    await room.changeWall(id, {{ door: "open" }}).then(() => redrawn(before), () => null);
  }}
  const before = room.map, ways = new Map([[`${{here.x}},${{here.y}}`, [here]]]);
  for (const way of ways.values())
    for (const [dx, dy] of way.length < 16 ? [[1, 0], [0, 1], [-1, 0], [0, -1]] : []) {{
      const from = way.at(-1), to = {{ x: from.x + dx * SQUARE, y: from.y + dy * SQUARE }};
      const key = `${{to.x}},${{to.y}}`;
      if (!ways.has(key) && before.explored.has(to) && isWalkable(room.scene.walls, from, to))
        ways.set(key, [...way, to]);
    }}
  const worth = (way) => shutDoors(way.at(-1)).length ? 1e9 / way.length
    : Math.min(...stood.map((place) => away(place, way.at(-1))));
  const way = [...ways.values()].reduce((best, each) => worth(each) > worth(best) ? each : best);
  table.camera.lookAt(way.at(-1));
  table.redraw();
  await redrawn(null);
  const drag = room.drag(arg);
  for (const {{ x, y }} of way) drag.moveTo(x, y);
  await drag.drop();
  const answered = performance.now();
  if (way.length > 1) await redrawn(before);
  const isNew = String(room.scene.explored.runs) !== String(before.scene.explored.runs);
  return isNew ? performance.now() - answered : null;
}})()"""


def made_up_picture(scene: Json) -> bytes:
    """Blotches with a fine grain, which compress about as well as a painted map."""
    width, height = (scene[side] * PIXELS_A_SQUARE // SQUARE for side in ("width", "height"))
    bands = [pyvips.Image.perlin(width, height, cell_size=size) for size in (300, 190, 120)]
    picture = pyvips.Image.bandjoin(bands[0], bands[1:]) * 90 + 130
    picture += pyvips.Image.gaussnoise(width, height, mean=0, sigma=6)
    return bytes(picture.cast("uchar").copy(interpretation="srgb").jpegsave_buffer())


def load(game: Game, path: Path) -> None:
    """Put the player beside the middle one of the map's doors, or of its walls."""
    game.call("POST", "/import", content=path.read_bytes(), timeout=120)
    game.call("PATCH", "/scenes/main", json={"fog": True, "dark": False})
    scene = game.call("GET", "/scene")
    if not scene["picture"]:
        game.call("PUT", "/picture", content=made_up_picture(scene), timeout=120)
    walls = [wall for wall in scene["walls"] if wall["door"]] or scene["walls"]
    a, b = (walls[len(walls) // 2][end] for end in "ab")
    start = centre((a[0] + b[0]) // 2 // SQUARE, (a[1] + b[1]) // 2 // SQUARE)
    game.call("PUT", f"/entities/{RANGER}", json={"name": "Ranger", "owners": [MIRA], **start})


def put_together(answers: list[tuple[Response, bytes]], layout: Json) -> pyvips.Image:
    """Each pixel is the brightest that any tile of any level ever had there."""
    scale = PANEL_PIXELS / layout["width"]
    panel = np.zeros((round(layout["height"] * scale), PANEL_PIXELS, 3), np.uint8)
    for response, body in answers:
        if body and "/tiles/" in response.url:
            level, column, row = map(int, response.url.partition("?")[0].split("/")[-3:])
            zoom = scale * 2**level
            tile = pyvips.Image.new_from_buffer(body, "").colourspace("srgb")[:3]
            top, left = round(row * 512 * zoom), round(column * 512 * zoom)
            height = round((row * 512 + tile.height) * zoom) - top
            width = round((column * 512 + tile.width) * zoom) - left
            under = panel[top : top + height, left : left + width]
            if under.size:
                pixels = tile.thumbnail_image(width, height=height, size="force").numpy()
                np.maximum(under, pixels[: under.shape[0], : under.shape[1]], out=under)
    return pyvips.Image.new_from_array(panel)


def whole_map(seat: Connection) -> list[tuple[Response, bytes]]:
    seat.ask("table.camera.fit()")
    seat.hears_ticks(2)
    seat.settles()
    return seat.answers()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("map", type=Path)
    parser.add_argument("--picture", type=Path, help="save the GM's picture beside the player's")
    parser.add_argument("--drops", type=int, default=12)
    options = parser.parse_args()
    chromium = shutil.which("chromium-headless-shell")
    with (
        tempfile.TemporaryDirectory() as folder,
        ServerProcess(Path(folder, "data")) as server,
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium) as browser,
        Game(browser, server) as game,
    ):
        load(game, options.map)
        # As in a real game, the GM has looked at the map before any player comes.
        gm = game.join(GM, viewport=WINDOW)
        whole_map(gm)
        layout = gm.ask("room.scene.tiles")
        gm.page.close()
        player = game.join(MIRA, record=True, viewport=WINDOW, script=FIRST_VIEW)
        player.until("!!window.firstView")
        first_ms, first_bytes = player.ask("firstView")
        print(f"picture: {layout['width']} x {layout['height']}")
        print(f"first view: {first_ms:.0f} ms, {first_bytes / 1000:.0f} KB")
        times = [ms for _ in range(options.drops) if (ms := player.ask(STEP, RANGER)) is not None]
        spread = f"median {statistics.median(times):.0f} ms, worst {max(times):.0f} ms"
        print(f"drop's answer to new ground on screen: {spread}, of {len(times)} drops")
        answers, explored = whole_map(player), player.ask("room.scene.explored")
        server.stop()
        server.start()
        player.page.reload()
        player.until("room.scene?.explored", expected=explored)
        share = sum(explored["runs"][1::2]) / (explored["columns"] * explored["rows"])
        print(f"after a restart and a reload: the same {share:.0%} of the map is explored")
        answers += whole_map(player)
        if options.picture:
            original = game.request("GET", "/picture").content
            left = pyvips.Image.thumbnail_buffer(original, PANEL_PIXELS, height=10**6)[:3]
            both = left.join(put_together(answers, layout), "horizontal", shim=8, background=255)
            both.write_to_file(options.picture)


if __name__ == "__main__":
    main()

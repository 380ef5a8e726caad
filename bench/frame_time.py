"""Measure the table's frames in Chromium, with many tokens on a real map.

    python bench/frame_time.py MAP [--tokens 500]

Needs the dev extra, built pages and `chromium` on PATH. `draw` is the time in a frame's
callbacks. `frame` is from one frame to the next, painting included, and is 16.7 ms at best.
"""

import argparse
import json
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from uuid import UUID

sys.path.insert(0, str(Path(__file__).parents[1]))

from playwright.sync_api import sync_playwright

from descent_lease.core.limits import SQUARE
from tests.browser.game import GM, MIRA, Game
from tests.support.server import ServerProcess

FRAMES = 180
DRAGGED = 20

TIME_CALLBACKS = """
window.busy = 0;
const requestFrame = requestAnimationFrame;
window.requestAnimationFrame = callback => requestFrame(now => {
  const start = performance.now();
  callback(now);
  busy += performance.now() - start;
});
"""

MEASURE = """(async () => {
  const { camera } = table;
  const eye = room.entities.get(arg.ids[0]);
  if (arg.view === "whole map") camera.fit(); else camera.lookAt(eye, 52 / 1024);
  const drag = arg.action === "drag" ? room.drag(arg.ids) : null;
  const draws = [], frames = [];
  let last = await new Promise(requestAnimationFrame);
  for (let i = 0; i < arg.frames; i++) {
    busy = 0;
    const start = performance.now();
    if (drag) drag.moveTo(eye.x + 1500 * Math.sin(i / 15), eye.y + 1500 * Math.sin(i / 10));
    else camera.pan(6 * Math.cos(i / 15), 0);
    busy += performance.now() - start;
    const now = await new Promise(requestAnimationFrame);
    draws.push(busy);
    frames.push(now - last);
    last = now;
  }
  await drag?.cancel();
  return { draws, frames, tokens: room.entities.size };
})()"""


def populate(document, count):
    """Put tokens beside random walls. The player owns them all, and sees from the first four."""
    chance = random.Random(1)
    document["entities"] = []
    for index in range(count):
        x, y = chance.choice(document["walls"])["a"]
        reach = 3 * SQUARE
        if 0 < index < DRAGGED:
            # A wall that stops one stops all, so a group that was spread out could hardly move.
            reach = SQUARE // 8
            x, y = document["entities"][0]["x"], document["entities"][0]["y"]
        entity = {
            "id": str(UUID(int=chance.getrandbits(128))),
            "name": f"Goblin {index}",
            "x": min(max(x + chance.randint(-reach, reach), 0), document["width"]),
            "y": min(max(y + chance.randint(-reach, reach), 0), document["height"]),
            "owners": [MIRA],
            "sight": None if index < 4 else 0,
        }
        document["entities"].append(entity)
    return document | {"fog": True}


def spread(samples):
    return f"{statistics.median(samples):.1f} / {statistics.quantiles(samples, n=20)[-1]:.1f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("map", type=Path)
    parser.add_argument("--tokens", type=int, default=500)
    options = parser.parse_args()
    convert = [sys.executable, "-m", "descent_lease", "convert", options.map]
    document = populate(json.loads(subprocess.check_output(convert)), options.tokens)
    ids = [entity["id"] for entity in document["entities"][:DRAGGED]]
    print(f"{len(document['walls'])} walls, 1440 x 900, {DRAGGED} tokens in a drag\n")
    print("| as | tokens | view | action | draw ms, median / p95 | frame ms, median / p95 |")
    print("| --- " * 6 + "|")
    with (
        tempfile.TemporaryDirectory() as folder,
        ServerProcess(Path(folder, "data")) as server,
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser,
        Game(browser, server, document) as game,
    ):
        for role, viewer in ("GM", GM), ("player, fog", MIRA):
            seat = game.join(viewer, script=TIME_CALLBACKS, viewport={"width": 1440, "height": 900})
            for view in "close", "whole map":
                for action in "drag", "pan":
                    run = {"ids": ids, "view": view, "action": action, "frames": FRAMES}
                    got = seat.ask(MEASURE, run)
                    times = f"{spread(got['draws'])} | {spread(got['frames'])}"
                    print(f"| {role} | {got['tokens']} | {view} | {action} | {times} |")
            seat.page.close()


if __name__ == "__main__":
    main()

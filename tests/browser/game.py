"""A small room on a real server, and people at its table. Places are (column, row) squares."""

import time
from uuid import uuid4

import httpx
from playwright.sync_api import expect

from descent_lease.client import Api
from descent_lease.core.limits import SQUARE

PATIENCE_SECONDS = 20
GM, MIRA, TOBIN, RANGER, CLERIC, MULE, GHOUL, LURKER = (str(uuid4()) for _ in range(8))
NAMES = {GM: "Warden", MIRA: "Mira", TOBIN: "Tobin"}
DOOR = 1

# Lets a test break the page's link: `sockets.at(-1).close()` cuts it, and `stalled` mutes it.
TAP_SOCKETS = """
window.sockets = [];
window.WebSocket = class extends WebSocket {
  constructor(...args) { super(...args); sockets.push(this); }
  send(bytes) { if (!window.stalled) super.send(bytes); }
};
"""

# Delays all that the page hears, so that its mirror trails what the server has stored.
SLOW_LINK = """
window.WebSocket = class extends WebSocket {
  set onmessage(hear) { super.onmessage = hear && (event => setTimeout(hear, 300, event)); }
};
"""

# Chromium keeps no copy of a body that is read straight into a blob.
KEEP_BODIES = """
Response.prototype.blob = async function () { return new Blob([await this.arrayBuffer()]); };
"""

IS_SETTLED = "!!table.map && table.shaded === table.map && table.floor.cache.isCurrent"


def centre(column, row):
    return {"x": round((column + 0.5) * SQUARE), "y": round((row + 0.5) * SQUARE)}


def crypt():
    """The party is west of a wall with a closed door in row 3, and the ghoul is east of it."""

    def wall(top, bottom, **more):
        return {"a": [7 * SQUARE, top * SQUARE], "b": [7 * SQUARE, bottom * SQUARE], **more}

    return {
        "name": "Crypt",
        "width": 12 * SQUARE,
        "height": 8 * SQUARE,
        "walls": [wall(0, 3), wall(3, 4, door="closed"), wall(4, 7)],
        "entities": [
            {"id": RANGER, "name": "Ranger", **centre(3, 3), "owners": [MIRA]},
            {"id": CLERIC, "name": "Cleric", **centre(3, 5), "owners": [TOBIN]},
            {"id": MULE, "name": "Mule", **centre(2, 4), "shared": True},
            {"id": GHOUL, "name": "Ghoul", **centre(9, 3)},
            {"id": LURKER, "name": "Lurker", **centre(5, 1), "hidden": True},
        ],
    }


class Connection:
    """One person's browser."""

    def __init__(self, page):
        self.page = page
        self.frames = []
        self.errors = []
        self._requests = []
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        page.on("websocket", lambda socket: socket.on("framereceived", self._record))
        page.on("pageerror", lambda error: self.errors.append(error.message))
        page.on("console", self._watch_policy)

    def _record(self, frame):
        self.frames.append(frame)

    def record_http(self):
        self.page.add_init_script(KEEP_BODIES)
        self.page.on("requestfinished", lambda request: self._requests.append(request))

    def answers(self):
        """The HTTP answers and bodies since the last call. A reload loses them, so ask first."""
        responses = [request.response() for request in list(self._requests)]
        self._requests = self._requests[len(responses) :]
        return [(each, b"" if each.status == 304 else each.body()) for each in responses]

    def _watch_policy(self, message):
        if "Content Security Policy" in message.text:
            self.errors.append(message.text)

    def ask(self, expression, arg=None):
        """Evaluate JavaScript that may use `room`, `table` and `arg`."""
        script = f"arg => {{ const {{room, table}} = window.descentLease; return {expression}; }}"
        return self.page.evaluate(script, arg)

    def eventually(self, read, expected=True):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while (found := read()) != expected and time.monotonic() < deadline:
            self.page.wait_for_timeout(20)
        assert found == expected

    def until(self, expression, arg=None, expected=True):
        self.eventually(lambda: self.ask(expression, arg), expected)

    def hears_ticks(self, count):
        self.until("room.tick >= arg", self.ask("room.tick") + count)

    def sees(self, entity, place):
        """Wait until it is drawn at rest on that square, or not at all if `place` is None."""
        drawn = "table.entities().filter(e => e.id === arg).map(e => table.positionOf(e))"
        self.until(drawn, entity, [centre(*place)] if place else [])

    def sees_label(self, entity, label):
        self.until("table.pieces.labels.get(arg)", entity, label)

    def _colour(self, layer, place):
        script = """(({x, y}, canvas) => {
            const ratio = canvas.width / table.camera.width;
            return [...canvas.getContext("2d").getImageData(x * ratio, y * ratio, 1, 1).data];
        })(table.camera.toScreen(arg[1]), table.surface.querySelector(arg[0]))"""
        return self.ask(script, [layer, centre(*place)])

    def floor(self, place):
        """The colour that is drawn under the fog there, to the nearest of black and full."""
        return tuple(255 * (part > 127) for part in self._colour(".floor", place)[:3])

    def shade(self, place):
        """How the fog shows that square."""
        alpha = self._colour(".fog", place)[3]
        shades = {"clear": 10, "darkvision": 146, "remembered": 230, "dark": 256}
        return next(name for name, limit in shades.items() if alpha < limit)

    def is_dark(self, place):
        return self.shade(place) == "dark"

    def settles(self):
        """Wait until the latest map is drawn, with all its tiles."""
        self.until(IS_SETTLED)

    def reads(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()

    def pixel(self, place):
        x, y = self.ask("Object.values(table.camera.toScreen(arg))", centre(*place))
        corner = self.ask("table.surface.getBoundingClientRect().toJSON()")
        return x + corner["x"], y + corner["y"]

    def click(self, place, **options):
        self.page.mouse.click(*self.pixel(place), **options)

    def move(self, *places):
        for place in places:
            self.page.mouse.move(*self.pixel(place), steps=3)

    def grab(self, start, *places):
        self.page.mouse.move(*self.pixel(start))
        self.page.mouse.down()
        self.move(*places)

    def drop(self):
        self.page.mouse.up()

    def drag(self, *places):
        self.grab(*places)
        self.drop()

    def keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def press(self, label, row=None):
        """Click a button: in the open dialog if there is one, or in the row that has this text."""
        scope = self.page.get_by_role("dialog")
        if row:
            scope = self.page.get_by_role("listitem").filter(has_text=row)
        elif not scope.count():
            scope = self.page
        scope.get_by_role("button", name=label, exact=True).click()

    def tab(self, name):
        self.page.get_by_role("tab", name=name).click()


class Game:
    def __init__(self, browser, server, document=None):
        self.browser = browser
        self.server = server
        self.id = uuid4().hex
        self.seats = []
        self._client = Api(server.url, server.token("admin"))
        self.api = self._client.room(self.id)
        self.api.put(document or crypt())

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for seat in self.seats:
            seat.page.context.close()
        self._client.close()
        assert [error for seat in self.seats for error in seat.errors] == []

    def call(self, method, path, **more):
        return self.request(method, path, **more).json()

    def request(self, method, path, **more):
        url = f"{self.server.url}/api/rooms/{self.id}{path}"
        headers = {"Authorization": f"Bearer {self.server.token('admin')}"}
        response = httpx.request(method, url, headers=headers, trust_env=False, **more)
        assert response.is_success, response.text
        return response

    def token(self, viewer):
        role = "gm" if viewer == GM else "player"
        return self.server.token(role, self.id, viewer, NAMES.get(viewer, ""))

    def link(self, viewer, base=None):
        return f"{base or self.server.url}/#room={self.id}&token={self.token(viewer)}"

    def visit(self, url, script="", record=False, **options):
        options.setdefault("viewport", {"width": 1000, "height": 640})
        context = self.browser.new_context(**options)
        context.add_init_script(TAP_SOCKETS + script)
        self.seats.append(seat := Connection(context.new_page()))
        if record:
            seat.record_http()
        seat.page.goto(url)
        return seat

    def follow(self, link, **options):
        seat = self.visit(link, **options)
        seat.until("room.scene !== null")
        return seat

    def join(self, viewer, **options):
        return self.follow(self.link(viewer), **options)

    def everyone(self):
        return self.join(GM), self.join(MIRA), self.join(TOBIN)

    def stores(self, entity, **fields):
        """Wait until the server has stored these values."""

        def read():
            stored = self.api.entity(entity)
            return {key: stored[key] for key in fields}

        self.seats[-1].eventually(read, fields)

    def moves(self):
        return [event for event in self.api.timeline() if event["kind"] == "moved"]

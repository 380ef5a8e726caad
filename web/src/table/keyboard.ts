import { minus } from "../client/geometry.js";
import { Grid } from "../client/grid.js";
import { SQUARE } from "../client/index.js";
import { el } from "../page/dom.js";
import { nameOf } from "../page/words.js";
import { showHelp, ZOOM_STEP } from "./controls.js";
import { doorNear, workDoor } from "./doors.js";
import type { Hand } from "./hand.js";
import type { Table } from "./table.js";

const PAN_PIXELS = 80;

export function listenToKeyboard(table: Table, hand: Hand): void {
  const { camera, room } = table;
  const announcer = table.element.appendChild(
    el("div", { className: "unseen", ariaLive: "polite" }),
  );

  function announce(id: string): void {
    const at = room.position(id);
    if (!at) return;
    camera.reveal(at);
    const [column, row] = new Grid(room.scene ?? {}).cellAt(at);
    announcer.textContent = `${nameOf(room.entities.get(id))}, column ${column + 1}, row ${row + 1}`;
  }

  function step(dx: number, dy: number): void {
    const [first] = table.selection;
    const at = first && room.position(first);
    if (!at || table.isLookingOnly) {
      camera.pan(-dx * PAN_PIXELS, -dy * PAN_PIXELS);
      return;
    }
    const grid = new Grid(room.scene ?? {});
    const [column, row] = grid.cellAt(at);
    const { x, y } = minus(grid.centre([column + dx, row + dy]), grid.centre([column, row]));
    (hand.drag ?? hand.carry([...table.selection])).moveBy(x, y);
    announce(first);
  }

  function cycle(by: 1 | -1): void {
    hand.drop(true);
    const order = table
      .entities()
      .sort((a, b) => +table.mayMove(b) - +table.mayMove(a) || a.name.localeCompare(b.name));
    const current = order.findIndex(({ id }) => table.selection.has(id));
    const next = order.at((current < 0 && by < 0 ? -1 : current + by) % order.length);
    if (!next) return;
    table.select([next.id]);
    announce(next.id);
  }

  function workNearestDoor(): void {
    if (table.isLookingOnly) return;
    const [entity] = table.selected();
    const at = entity && room.position(entity.id);
    const index = at ? doorNear(table.walls, at, entity.size / 2 + 2 * SQUARE) : -1;
    if (index < 0) table.notices.toast("Select a token that stands next to a door.");
    else workDoor(table, index);
  }

  const keys: Partial<Record<string, () => void>> = {
    ArrowLeft: () => step(-1, 0),
    ArrowRight: () => step(1, 0),
    ArrowUp: () => step(0, -1),
    ArrowDown: () => step(0, 1),
    Enter: () => hand.drop(true),
    n: () => cycle(1),
    p: () => cycle(-1),
    a: () =>
      table.select(table.entities().flatMap((entity) => (table.mayMove(entity) ? entity.id : []))),
    d: workNearestDoor,
    "+": () => camera.zoom(ZOOM_STEP),
    "=": () => camera.zoom(ZOOM_STEP),
    "-": () => camera.zoom(1 / ZOOM_STEP),
    "0": () => camera.fit(),
    "?": () => showHelp(table),
  };
  addEventListener("keydown", (event) => {
    const onTable = event.target === table.surface || event.target === document.body;
    if (event.key === "Escape") {
      if (hand.drag) hand.cancel();
      else if (onTable) table.select([]);
    }
    const action = keys[event.key.length === 1 ? event.key.toLowerCase() : event.key];
    if (!action || !onTable || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  });
}

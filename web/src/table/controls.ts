import { el, iconButton } from "../page/dom.js";
import { dialogButtons, openDialog } from "../page/notices.js";
import type { PointerInput } from "./pointer.js";
import type { Table } from "./table.js";

export const ZOOM_STEP = 1.3;

const HELP = {
  "Drag a token": "Move it. Hold Ctrl as you let go to drop it off the grid",
  "Drag the map": "Pan. Scroll or pinch to zoom",
  "Click a door": "Open or close it",
  "Shift + click or drag": "Select several tokens",
  "N, P, A": "Select the next token, the previous, or all of yours",
  Arrows: "Carry the selection a square, or pan if there is none",
  "Enter, Esc": "Drop, or put back",
  D: "Open or close the door next to the selected token",
  "+, −, 0": "Zoom in, out, or to the whole map",
};
const GM_HELP = {
  "Alt + drag": "Take a token from whoever holds it",
  "Right-click a door": "Lock or unlock it",
  Delete: "Delete the selection",
};
const TOUCH_HELP = {
  "Drag a token": "Move it. Touch with a second finger to put it back",
  "Drag the map": "Pan. Pinch to zoom",
  "Tap a door": "Open or close it",
  "Select several": "Press the dashed square, then tap tokens or drag a box",
};

const SPECTATOR_HELP = {
  "Drag the map": "Pan. Scroll or pinch to zoom",
  "+, −, 0": HELP["+, −, 0"],
};

export function showHelp({ room, spectator }: Table): void {
  const touchOnly = !matchMedia("(any-pointer: fine)").matches && navigator.maxTouchPoints > 0;
  const help = spectator
    ? SPECTATOR_HELP
    : touchOnly
      ? TOUCH_HELP
      : { ...HELP, ...(room.gm && GM_HELP) };
  const rows = Object.entries(help).flatMap(([input, effect]) => [
    el("dt", {}, input),
    el("dd", {}, effect),
  ]);
  openDialog("Using the table", el("dl", {}, ...rows), dialogButtons("Close"));
}

export function tableControls(table: Table, pointer: PointerInput): HTMLElement {
  const { camera } = table;
  const several = iconButton("select", "Select several", () => {
    pointer.selecting = !pointer.selecting;
    several.ariaPressed = String(pointer.selecting);
  });
  several.ariaPressed = "false";
  return el(
    "div",
    { className: "controls", role: "group", ariaLabel: "View" },
    iconButton("plus", "Zoom in", () => camera.zoom(ZOOM_STEP)),
    iconButton("minus", "Zoom out", () => camera.zoom(1 / ZOOM_STEP)),
    iconButton("fit", "Show the whole map", () => camera.fit()),
    !table.spectator && several,
    iconButton("help", "Help", () => showHelp(table)),
  );
}

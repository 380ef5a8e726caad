/** The room's settings, map files, and the settings and doors of the scene on show. */

import type { Door, Wall } from "../client/index.js";
import {
  button,
  caption,
  checkbox,
  el,
  field,
  icon,
  List,
  section,
  showValue,
} from "../page/dom.js";
import { confirmed } from "../page/notices.js";
import { changeDoor, doorCentre } from "../table/doors.js";
import type { Desk, Panel } from "./desk.js";
import { acceptDrops, importFile } from "./importing.js";

const DOOR_STATES: Record<Door, string> = { open: "Open", closed: "Closed", locked: "Locked" };
const MAX_DOORS_LISTED = 500;

export function roomPanel(desk: Desk): Panel {
  const { room, table } = desk;
  const set = (changes: object) => desk.order("PATCH", "", changes);
  const name = el("input", { maxLength: 256, onchange: () => set({ name: name.value }) });
  const setScene = (changes: object) => desk.order("PATCH", `/scenes/${room.sceneId}`, changes);
  const fog = checkbox("Fog", "Players see only what their tokens see", (on) =>
    setScene({ fog: on }),
  );
  const dark = checkbox("Dark", "With fog, they need light or darkvision", (on) =>
    setScene({ dark: on }),
  );
  const open = checkbox(
    "Players know the whole map",
    "Its picture and walls, as for a town",
    (on) => setScene({ map: on ? "open" : "explored" }),
  );
  const explore = (action: string, verb: string, consequence: string) =>
    button(verb, async () => {
      const route = room.inScene("/explored");
      if (await confirmed(`${verb} of ${desk.nameOfScene(room.sceneId)}?`, consequence, verb))
        await desk.order("POST", route, { action });
    });
  const exploring = el(
    "div",
    "actions",
    explore("reveal", "Reveal all", "Every player is sent its picture and walls, but no creature."),
    explore("cover", "Cover all", "Every player forgets all but what is in their sight now."),
  );
  const review = checkbox("Approve moves", "Each player’s move waits for you", (on) =>
    set({ review: on }),
  );
  const outline = checkbox("Outline walls", "Over the picture, for you alone", (on) => {
    table.outlineWalls = on;
    table.redrawAll();
  });

  const level = el("input", { placeholder: "If the file has several" });
  const load = (file: File | undefined) => file && void importFile(desk, file, level.value.trim());
  const chooser = el("input", { type: "file", hidden: true, ariaLabel: "Map file" });
  chooser.onchange = () => {
    load(chooser.files?.[0]);
    chooser.value = "";
  };
  acceptDrops(load);
  const hint = "Or drop it on the page: Universal VTT, a Foundry scene, a room file or a picture";
  const choose = button(
    [icon("upload"), caption("Choose a map file", hint)],
    () => chooser.click(),
    "dropzone",
  );

  const doors = new List<{ index: number; label: string; wall: Wall }>(
    "This map has no doors.",
    ({ index, label, wall }) => {
      const options = Object.entries(DOOR_STATES).map(([value, text]) =>
        el("option", { value, selected: value === wall.door }, text),
      );
      const state = el(
        "select",
        { ariaLabel: label, onchange: () => change({ door: state.value as Door }) },
        ...options,
      );
      const secret = checkbox("Secret", "", (on) => change({ secret: on }));
      async function change(changes: Partial<Wall>): Promise<void> {
        if (await changeDoor(table, wall.id ?? index, changes)) return;
        state.value = wall.door ?? "";
        secret.input.checked = wall.secret;
      }
      secret.input.checked = wall.secret;
      const show = button(
        caption(label, null),
        () => table.camera.lookAt(doorCentre(wall), Math.max(table.camera.scale, 1 / 16)),
        "plain",
      );
      return [show, secret.element, state];
    },
  );

  function update(): void {
    const { scene } = room;
    // Between two scenes, the controls would show the old one and change the new one.
    element.inert = !scene;
    if (!scene) return;
    showValue(name, scene.name);
    fog.input.checked = scene.fog;
    dark.input.checked = scene.dark;
    open.input.checked = scene.map === "open";
    exploring.hidden = !scene.fog || scene.map === "open";
    review.input.checked = scene.review;
    outline.element.hidden = !scene.picture;
    const found = scene.walls.flatMap((wall, index) => (wall.door ? { index, wall } : []));
    doors.show(
      found.slice(0, MAX_DOORS_LISTED).map((door, i) => ({ ...door, label: `Door ${i + 1}` })),
    );
  }

  const element = el(
    "div",
    {},
    section("Room", field("Room name", name), review.element),
    section("This scene", fog.element, dark.element, open.element, outline.element, exploring),
    section("Map", choose, chooser, field("Floor to load", level)),
    section("Doors", doors.element),
  );
  return { element, update };
}

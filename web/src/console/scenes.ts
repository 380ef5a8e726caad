/** Choosing the scene on show, and sending tokens to another. */

import { button, el, field, fill } from "../page/dom.js";
import type { Desk, Panel } from "./desk.js";

/** The options are rebuilt only when they differ, as that would close a list that is open. */
function showOptions(select: HTMLSelectElement, desk: Desk, ids: readonly string[]): void {
  const options = ids.map((id) => el("option", { value: id }, desk.nameOfScene(id)));
  const describe = (all: HTMLOptionElement[]) => JSON.stringify(all.map((o) => [o.value, o.text]));
  if (describe(options) !== describe([...select.options])) fill(select, ...options);
}

export function sceneSwitcher(desk: Desk): Panel {
  const { room } = desk;
  const select = el("select", { ariaLabel: "Scene", onchange: () => desk.showScene(select.value) });

  function update(): void {
    select.hidden = desk.scenes.size < 2;
    showOptions(select, desk, [...desk.scenes.keys()]);
    if (room.status === "live" && select.value !== room.sceneId) select.value = room.sceneId;
  }

  return { element: select, update };
}

export function sender(desk: Desk): Panel {
  const { room, table } = desk;
  const select = el("select");
  const send = button("Send", async () => {
    const [scene, entities] = [select.value, [...table.selection]];
    if (await desk.order("POST", "/send", { entities, scene }))
      table.notices.toast(`Sent to ${desk.nameOfScene(scene)}.`, {
        "Go there": () => desk.showScene(scene),
      });
  });
  const element = el("div", "actions", field("Send to", select), send);

  function update(): void {
    const others = [...desk.scenes.keys()].filter((id) => id !== room.sceneId);
    element.hidden = !others.length;
    showOptions(select, desk, others);
  }

  return { element, update };
}

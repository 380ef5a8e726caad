/** The top bar, and the banners that say what state the room is in. */

import type { Status } from "../client/index.js";
import type { Table } from "../table/table.js";
import { button, el, fill, icon, oncePerFrame } from "./dom.js";
import { count, explainClosure, nameOf } from "./words.js";

const STATUS_WORDS: Record<Status, string> = {
  connecting: "Connecting…",
  live: "Connected",
  reconnecting: "Reconnecting…",
  closed: "Disconnected",
};

/** Tells a player which token is theirs, and finds it again after a long pan. */
function ownTokenButton(table: Table): HTMLElement {
  const { room } = table;
  const find = button(null, () => {
    const own = table.ownedBy(room.viewer);
    table.select(own.map(({ id }) => id));
    if (own[0]) table.camera.lookAt(own[0]);
    table.surface.focus();
  });
  Object.assign(find, { className: "own", title: "Find on the map", hidden: true });
  let shown = "";
  const update = oncePerFrame(() => {
    const own = room.gm || table.spectator ? [] : table.ownedBy(room.viewer);
    const text = `You play ${own.length > 1 ? count(own.length, "token") : nameOf(own[0])}`;
    find.hidden = !own.length;
    if (text !== shown) fill(find, icon("locate"), el("span", {}, (shown = text)));
  });
  for (const event of ["entity", "remove"] as const) room.on(event, update);
  return find;
}

export function topBar(table: Table, roomId: string): HTMLElement {
  const { room, notices, element } = table;
  const title = el("h1", {}, "Descent Lease");
  const status = el("span", { className: "connection", role: "status", ariaLabel: "Connection" });
  const showStatus = () => {
    status.textContent = STATUS_WORDS[room.status];
    status.dataset.status = element.dataset.status = room.status;
    const lost = room.status === "reconnecting";
    notices.banner("connection", "info", lost && "The connection was lost. Trying again…");
    if (room.status !== "closed" || !room.closure) return;
    const [heading, advice] = explainClosure(room.closure);
    const cause = room.closure.reason && el("small", {}, `The server said: ${room.closure.reason}`);
    const parts = [el("h2", {}, heading), el("p", {}, advice), cause];
    element.append(el("div", { className: "curtain", role: "alert" }, ...parts));
  };
  showStatus();
  room.on("status", showStatus);
  room.on("scene", ({ name }) => (document.title = title.textContent = name || roomId));
  return el(
    "header",
    {},
    el("img", { src: "icon.svg", alt: "" }),
    title,
    status,
    ownTokenButton(table),
  );
}

export function showRoomState({ room, notices, spectator }: Table): void {
  const update = oncePerFrame(() => {
    const entities = [...room.entities.values()];
    const paused = room.gm ? "Paused. Only you can move tokens." : "The GM has paused the game.";
    notices.banner("paused", "pause", room.paused && paused);

    const own = room.gm ? [] : entities.filter((entity) => entity.owners.includes(room.viewer));
    const isBlind = room.scene?.fog && !own.length && !entities.some((entity) => entity.observed);
    const blind = isBlind ? ", and you see only what your tokens see" : "";
    const advice = `You have no token yet${blind}. Ask the GM to give you one.`;
    notices.banner("tokenless", "info", !room.gm && !spectator && !own.length && advice);
    const watching = isBlind
      ? "You are a spectator. The map is dark until the GM lets you see through a token."
      : "You are a spectator, so you can look but not move anything.";
    notices.banner("spectator", "eye", spectator && watching);
    const outOfTurn =
      own.some((entity) => entity.outOfTurn) &&
      own.every((entity) => entity.outOfTurn || entity.locked);
    notices.banner("turn", "clock", outOfTurn && "It is not your turn.");

    const waiting = entities.filter((entity) => entity.inReview && entity.holder === room.viewer);
    const what = waiting.length > 1 ? count(waiting.length, "token") : nameOf(waiting[0]);
    notices.banner(
      "review",
      "clock",
      waiting.length > 0 && `Waiting for the GM to approve the move of ${what}.`,
      {
        Withdraw: () => room.drag(waiting.map((entity) => entity.id)).cancel(),
      },
    );
  });
  for (const event of ["snapshot", "entity", "remove", "paused", "scene"] as const)
    room.on(event, update);
}

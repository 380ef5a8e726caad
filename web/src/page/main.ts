import { Room } from "../client/index.js";
import { openConsole } from "../console/console.js";
import { tableControls } from "../table/controls.js";
import { Hand } from "../table/hand.js";
import { listenToKeyboard } from "../table/keyboard.js";
import { PointerInput } from "../table/pointer.js";
import { Table } from "../table/table.js";
import { el } from "./dom.js";
import { showRoomState, topBar } from "./status.js";

/** This only shapes the page. It is the server that refuses a spectator's grab. */
function isSpectator(token: string): boolean {
  try {
    const claims = (token.split(".")[1] ?? "").replaceAll("-", "+").replaceAll("_", "/");
    return (JSON.parse(atob(claims)) as { role?: string }).role === "spectator";
  } catch {
    return false; // The server says what is wrong with such a token.
  }
}

function openTable(id: string, token: string): void {
  const scene = link.get("scene") ?? undefined;
  const room = new Room({ url: new URL(".", location.href), room: id, token, scene });
  const table = new Table(room, isSpectator(token));
  const hand = new Hand(table);
  listenToKeyboard(table, hand);
  table.element.append(tableControls(table, new PointerInput(table, hand)));
  showRoomState(table);
  const header = topBar(table, id);
  const main = el("main", "play", table.element);
  document.body.replaceChildren(header, main);
  const stop = room.on("snapshot", () => {
    stop();
    if (room.gm) main.append(openConsole(table, hand, header));
    table.frameStart();
  });
  // A GM who reloads the page comes back to the same scene.
  room.on("travel", (sceneId) => {
    if (!room.gm) return;
    link.set("scene", sceneId);
    history.replaceState(null, "", `#${link.toString()}`);
  });
  // For the browser's console, and for scripts that drive the page.
  Object.assign(window, { descentLease: { room, table } });
}

const link = new URLSearchParams(location.hash.slice(1));
const [id, token] = [link.get("room"), link.get("token")];
if (id && token) openTable(id, token);
else document.getElementById("welcome")?.removeAttribute("hidden");
addEventListener("hashchange", () => location.reload());

import { button, caption, el, List, section } from "../page/dom.js";
import { confirmed } from "../page/notices.js";
import { count } from "../page/words.js";
import { type Desk, oneAtATime, type Panel, type Viewer } from "./desk.js";
import { openNewLink } from "./invite.js";
import { addToken } from "./placing.js";
import { viewingAs } from "./view-as.js";

/** Joining and leaving are not events, so the list is read again this often while on show. */
const POLL_MS = 2000;

export function peoplePanel(desk: Desk): Panel {
  const { room } = desk;
  const viewAs = viewingAs(desk);
  /** Every token's owners, in all scenes. That is a large read, so it waits until it is needed. */
  let owners: string[] | null = null;
  let stale = true;
  desk.on("edit", () => (stale = true));
  const readOwners = oneAtATime(async () => {
    const { entities } = await room.api.call<{ entities: { owners: string[] }[] }>("GET", "");
    owners = entities.flatMap((entity) => entity.owners);
    desk.changed();
  });

  async function revoke(id: string, name: string): Promise<void> {
    const consequence =
      "They are disconnected, and every link they have stops working. Their tokens stay on the map.";
    if (await confirmed(`Revoke ${name}?`, consequence, "Revoke"))
      await desk.order("DELETE", `/viewers/${id}`);
  }

  const list = new List<Viewer & { tokens: number | undefined }>("Nobody yet.", (viewer) => {
    const { id, role, revoked, connections, tokens } = viewer;
    const name = desk.nameOfViewer(id);
    const playing = role === "player" && !revoked;
    const presence = revoked ? "Revoked" : connections ? "Here" : "Away";
    const isGm = role === "gm" || role === "admin";
    const player = tokens === undefined ? "Player" : count(tokens, "token");
    const detail = `${presence} · ${isGm ? "GM" : role === "spectator" ? "Spectator" : player}`;
    const actions = el(
      "div",
      "actions wide",
      !isGm && !revoked && button("View as", () => viewAs(id)),
      // The server lets no GM make a link for another.
      !isGm && button("New link", () => openNewLink(desk, viewer)),
      !revoked && button("Revoke", () => revoke(id, name), "danger"),
    );
    return [
      el("span", connections ? "presence here" : "presence"),
      caption(name, detail),
      playing && tokens === 0 && button("Give a token", () => addToken(desk, name, id), "primary"),
      id !== room.viewer && role !== "admin" && actions,
    ];
  });

  const element = el("div", {}, section("People", list.element));
  setInterval(() => {
    if (element.offsetParent && room.status === "live") desk.readViewers();
  }, POLL_MS);

  function update(): void {
    if (stale) readOwners();
    stale = false;
    list.show(
      desk.viewers.map((viewer) => ({
        ...viewer,
        tokens: owners?.filter((id) => id === viewer.id).length,
      })),
    );
  }

  return { element, update };
}

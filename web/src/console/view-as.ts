import type { Sighting, ViewAs } from "../table/table.js";
import { type Desk, oneAtATime } from "./desk.js";

/** Returns a function that shows the table as a player sees it. The server says what that is. */
export function viewingAs(desk: Desk): (viewer: string | null) => void {
  const { room, table } = desk;
  let stopFollowing: (() => void) | undefined;
  const read = oneAtATime(async () => {
    const viewer = table.viewAs?.viewer;
    if (!viewer) return;
    const { scene, entities } = await room.api.call<{ scene: string; entities: Sighting[] }>(
      "GET",
      room.inScene(`/view?viewer=${viewer}`),
    );
    if (table.viewAs?.viewer !== viewer) return;
    const here = scene === room.sceneId ? entities : [];
    table.viewAs.seen = new Map(here.map((entity) => [entity.id, entity]));
    showBanner(viewer, scene);
    // They have left this scene, so what was shown of it is no longer their map.
    if (scene !== room.sceneId) {
      table.viewAs.map = null;
      table.forgetMap();
    }
    table.redraw();
  });
  for (const event of ["move", "entity", "remove", "scene"] as const) room.on(event, read);

  function showBanner(viewer: string | null, scene = room.sceneId): void {
    const away = scene !== room.sceneId;
    const where = away ? `, who is in ${desk.nameOfScene(scene)}` : "";
    const text = viewer !== null && `Viewing as ${desk.nameOfViewer(viewer)}${where}.`;
    table.notices.banner("view-as", "eye", text, {
      ...(away && { "Go there": () => desk.showScene(scene) }),
      "Back to GM view": () => viewAs(null),
    });
  }

  function viewAs(viewer: string | null): void {
    desk.hand.cancel();
    table.select([]);
    const view: ViewAs | null = viewer ? { viewer, seen: new Map(), map: null } : null;
    table.viewAs = view;
    stopFollowing?.();
    stopFollowing = view
      ? room.followMapOf(view.viewer, (map) => {
          view.map = map;
          table.redrawAll();
        })
      : undefined;
    showBanner(viewer);
    table.forgetMap();
    read();
  }

  return viewAs;
}

import { type Desk, oneAtATime } from "./desk.js";

/** Returns a function that shows the table as a player sees it. The server says what that is. */
export function viewingAs(desk: Desk): (viewer: string | null) => void {
  const { room, table } = desk;
  const read = oneAtATime(async () => {
    const viewer = table.viewAs?.viewer;
    if (!viewer) return;
    const { entities } = await room.api.call<{ entities: { id: string }[] }>(
      "GET",
      `/view?viewer=${viewer}`,
    );
    if (table.viewAs?.viewer !== viewer) return;
    table.viewAs = { viewer, ids: new Set(entities.map(({ id }) => id)) };
    table.redraw();
  });
  for (const event of ["move", "entity", "scene"] as const) room.on(event, read);

  return function viewAs(viewer) {
    desk.hand.cancel();
    table.select([]);
    table.viewAs = viewer ? { viewer, ids: new Set() } : null;
    table.notices.banner(
      "view-as",
      "eye",
      viewer !== null && `Viewing as ${desk.nameOfViewer(viewer)}.`,
      {
        "Back to GM view": () => viewAs(null),
      },
    );
    table.redrawAll();
    read();
  };
}

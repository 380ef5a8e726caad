/** Adding a token where the GM will see it and it covers no other. */

import { distance } from "../client/geometry.js";
import { Grid } from "../client/grid.js";
import { newId } from "../client/ids.js";
import { isWalkable, type Point, type Scene, SQUARE } from "../client/index.js";
import type { Desk } from "./desk.js";

const MAX_CELLS_SEARCHED = 2000;

/** The nearest free cell that can be walked to from `start`, so that it is in the same room. */
export function freeSpot(
  scene: Scene,
  taken: readonly (Point & { size: number })[],
  start: Point,
): Point {
  const grid = new Grid(scene);
  const within = { x: Math.min(start.x, scene.width - 1), y: Math.min(start.y, scene.height - 1) };
  const first = grid.centre(grid.cellAt(within));
  const reached = new Map([[`${first.x},${first.y}`, first]]);
  for (const spot of reached.values()) {
    // The centres of hexes are rounded, so neighbours can be just under a square apart.
    if (taken.every((other) => distance(other, spot) + 1 >= (other.size + SQUARE) / 2)) return spot;
    if (reached.size > MAX_CELLS_SEARCHED) break;
    for (const cell of grid.neighbours(grid.cellAt(spot))) {
      const next = grid.centre(cell);
      const inside = next.x > 0 && next.y > 0 && next.x < scene.width && next.y < scene.height;
      if (inside && isWalkable(scene.walls, spot, next)) reached.set(`${next.x},${next.y}`, next);
    }
  }
  return first;
}

/** A player's token joins the party if there is one; any other goes in the middle of the view. */
export async function addToken(desk: Desk, name: string, owner?: string): Promise<void> {
  const { room, table } = desk;
  const { scene } = room;
  if (!scene) return;
  // The socket could still be a tick behind the token that was added just before.
  const stored = await desk.order<{
    entities: (Point & { size: number; owners: string[]; scene: string })[];
  }>("GET", "");
  if (!stored) return;
  const here = stored.entities.filter((entity) => entity.scene === scene.scene);
  const companion = owner ? here.findLast((entity) => entity.owners.length) : undefined;
  const spot = freeSpot(scene, here, companion ?? table.camera.centre);
  const id = newId();
  const entity = { name, ...spot, scene: scene.scene, owners: owner ? [owner] : [] };
  if (!(await desk.order("PUT", `/entities/${id}`, entity))) return;
  if (room.status === "live") table.select([id]);
  table.camera.reveal(spot);
}

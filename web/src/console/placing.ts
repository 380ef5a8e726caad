/** Adding a token where the GM will see it and it covers no other. */

import { uuidText } from "../client/codec.js";
import { distance } from "../client/geometry.js";
import { isWalkable, type Point, type Scene, snap, SQUARE } from "../client/index.js";
import type { Desk } from "./desk.js";

const MAX_SQUARES_SEARCHED = 2000;
const NEIGHBOURS = [
  [1, 0],
  [0, 1],
  [-1, 0],
  [0, -1],
] as const;

/** The nearest free square that can be walked to from `start`, so that it is in the same room. */
export function freeSpot(
  scene: Scene,
  taken: readonly (Point & { size: number })[],
  start: Point,
): Point {
  const first = snap({
    x: Math.min(start.x, scene.width - 1),
    y: Math.min(start.y, scene.height - 1),
  });
  const reached = new Map([[`${first.x},${first.y}`, first]]);
  for (const spot of reached.values()) {
    if (taken.every((other) => distance(other, spot) >= (other.size + SQUARE) / 2)) return spot;
    if (reached.size > MAX_SQUARES_SEARCHED) break;
    for (const [dx, dy] of NEIGHBOURS) {
      const next = { x: spot.x + dx * SQUARE, y: spot.y + dy * SQUARE };
      const inside = next.x > 0 && next.y > 0 && next.x < scene.width && next.y < scene.height;
      if (inside && isWalkable(scene.walls, spot, next)) reached.set(`${next.x},${next.y}`, next);
    }
  }
  return first;
}

/** `crypto.randomUUID` is missing from a page served over plain HTTP, as on a home network. */
function newId(): string {
  const [hi = 0n, lo = 0n] = crypto.getRandomValues(new BigUint64Array(2));
  return uuidText((hi << 64n) | lo);
}

/** A player's token joins the party if there is one; any other goes in the middle of the view. */
export async function addToken(desk: Desk, name: string, owner?: string): Promise<void> {
  const { room, table } = desk;
  // The socket could still be a tick behind the token that was added just before.
  const stored = await desk.order<
    Scene & { entities: (Point & { size: number; owners: string[] })[] }
  >("GET", "");
  if (!stored) return;
  const companion = owner ? stored.entities.findLast((entity) => entity.owners.length) : undefined;
  const spot = freeSpot(stored, stored.entities, companion ?? table.camera.centre);
  const id = newId();
  if (
    !(await desk.order("PUT", `/entities/${id}`, { name, ...spot, owners: owner ? [owner] : [] }))
  )
    return;
  if (room.status === "live") table.select([id]);
  table.camera.reveal(spot);
}

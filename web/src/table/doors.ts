import { distance } from "../client/geometry.js";
import type { Ground, Point, Wall } from "../client/index.js";
import type { Table } from "./table.js";

export function doorCentre({ a, b }: Wall): Point {
  return { x: (a[0] + b[0]) / 2, y: (a[1] + b[1]) / 2 };
}

/** Whether the ground reaches either face of the door. */
export function isDoorOn(ground: Ground, { a, b }: Wall): boolean {
  const [dx, dy] = [b[0] - a[0], b[1] - a[1]];
  const out = ground.cell / (Math.hypot(dx, dy) || 1);
  return [0.2, 0.5, 0.8].some((along) =>
    [out, -out].some((by) =>
      ground.has({ x: a[0] + dx * along + dy * by, y: a[1] + dy * along - dx * by }),
    ),
  );
}

/** The index of the nearest door whose middle is within `reach`, or -1. */
export function doorNear(walls: readonly Wall[], point: Point, reach: number): number {
  let nearest = -1;
  walls.forEach((wall, index) => {
    const away = wall.door ? distance(doorCentre(wall), point) : Infinity;
    if (away < reach) [nearest, reach] = [index, away];
  });
  return nearest;
}

/** `door` is an id, or an index that was looked up just now. */
export function changeDoor(
  { room, notices }: Table,
  door: number | string,
  changes: Partial<Wall>,
) {
  return notices.attempt(room.changeWall(door, changes));
}

/** Open a closed door, or close an open one. The server decides whether a player can reach it. */
export function workDoor(table: Table, index: number): void {
  const { door, id } = table.walls[index] ?? {};
  if (door === "locked") {
    const unlock = { Unlock: () => changeDoor(table, id ?? index, { door: "closed" }) };
    table.notices.toast("That door is locked.", table.room.gm ? unlock : {});
  } else if (door) void changeDoor(table, index, { door: door === "open" ? "closed" : "open" });
}

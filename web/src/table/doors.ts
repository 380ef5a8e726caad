import { distance } from "../client/geometry.js";
import type { Point, Wall } from "../client/index.js";
import type { Table } from "./table.js";

export function doorCentre({ a, b }: Wall): Point {
  return { x: (a[0] + b[0]) / 2, y: (a[1] + b[1]) / 2 };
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

export function changeDoor({ room, notices }: Table, index: number, changes: Partial<Wall>) {
  return notices.attempt(room.changeWall(index, changes));
}

/** Open a closed door, or close an open one. The server decides whether a player can reach it. */
export function workDoor(table: Table, index: number): void {
  const door = table.walls[index]?.door;
  if (door === "locked") {
    const unlock = { Unlock: () => changeDoor(table, index, { door: "closed" }) };
    table.notices.toast("That door is locked.", table.room.gm ? unlock : {});
  } else if (door) void changeDoor(table, index, { door: door === "open" ? "closed" : "open" });
}

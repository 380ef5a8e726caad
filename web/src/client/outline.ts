/** Smooth outlines of a set of square cells. Lengths here are in cells. */

import { between, distance } from "./geometry.js";
import type { Point } from "./model.js";

type Has = (column: number, row: number) => boolean;

/** Two sides at least this long meet at a real corner, and not at a step of a slanting edge. */
const CORNER_SIDE = 3;
/** Points further apart than this lie on an edge that is smooth already. */
const RIPPLE = 4;

/** `starts` has the leftmost cell of each stretch in each row, so every loop passes one. */
export function outline(has: Has, starts: readonly Point[]): Point[][] {
  const passed = new Set<string>();
  return starts.flatMap((start) =>
    passed.has(`${start.x},${start.y}`) || !has(start.x, start.y) || has(start.x - 1, start.y)
      ? []
      : [smooth(trace(has, start, passed))],
  );
}

/** Walk up the cell's left side and on round, with the ground on the right. Gives the corners. */
function trace(has: Has, start: Point, passed: Set<string>): Point[] {
  const corners: Point[] = [];
  let [x, y, dx, dy] = [start.x, start.y, 0, -1];
  do {
    if (dy === -1) passed.add(`${x},${y}`);
    const [outX, outY] = [dy, -dx];
    const goesOn = has(x + dx, y + dy);
    if (goesOn && !has(x + dx + outX, y + dy + outY)) [x, y] = [x + dx, y + dy];
    else {
      corners.push({ x: x + (1 + dx + outX) / 2, y: y + (1 + dy + outY) / 2 });
      if (goesOn) [x, y, dx, dy] = [x + dx + outX, y + dy + outY, outX, outY];
      else [dx, dy] = [-outX, -outY];
    }
  } while (x !== start.x || y !== start.y || dy !== -1);
  return corners;
}

function neighbours<Item>(loop: readonly Item[], index: number, item: Item): [Item, Item] {
  return [loop.at(index - 1) ?? item, loop[(index + 1) % loop.length] ?? item];
}

/** The middles of a staircase's sides lie close to the line or curve that it was cut from. */
function smooth(corners: readonly Point[]): Point[] {
  const points = corners.flatMap((corner, index) => {
    const [before, after] = neighbours(corners, index, corner);
    const middle = { ...between(corner, after, 0.5), isCorner: false };
    const isCorner = Math.min(distance(before, corner), distance(corner, after)) >= CORNER_SIDE;
    return isCorner ? [{ ...corner, isCorner }, middle] : [middle];
  });
  return points.map((point, index) => {
    const [before, after] = neighbours(points, index, point);
    const [back, on] = [distance(before, point), distance(point, after)];
    if (point.isCorner || Math.max(back, on) > RIPPLE) return point;
    return between(point, between(before, after, back / (back + on)), 0.5);
  });
}

/** Points and walls. Products of coordinates stay under 2^53, so the tests here are exact. */

import { type Point, SQUARE, type Wall } from "./model.js";

/** How far from a wall a stopped centre stays. */
const WALL_GAP = SQUARE / 4;

export function samePoint(a: Point, b: Point): boolean {
  return a.x === b.x && a.y === b.y;
}

export function distance(a: Point, b: Point): number {
  return Math.hypot(a.x - b.x, a.y - b.y);
}

export function between(from: Point, to: Point, fraction: number): Point {
  return { x: from.x + (to.x - from.x) * fraction, y: from.y + (to.y - from.y) * fraction };
}

export function rounded({ x, y }: Point): Point {
  return { x: Math.round(x), y: Math.round(y) };
}

/** Negative on the wall's left as seen on screen, positive on its right, zero on its line. */
export function side({ a, b }: Wall, { x, y }: Point): number {
  return (b[0] - a[0]) * (y - a[1]) - (b[1] - a[1]) * (x - a[0]);
}

/** Whether an open door or a one-way wall lets through whatever starts at `from`. */
export function letsThrough(wall: Wall, from: Point): boolean {
  if (wall.door === "open") return true;
  if (!wall.one_way) return false;
  return wall.one_way === "left" ? side(wall, from) > 0 : side(wall, from) < 0;
}

/** Whether the wall's bounding box meets the move's. Nearly every wall fails this cheap test. */
function isNear({ a, b }: Wall, from: Point, to: Point): boolean {
  return (
    Math.max(a[0], b[0]) >= Math.min(from.x, to.x) &&
    Math.min(a[0], b[0]) <= Math.max(from.x, to.x) &&
    Math.max(a[1], b[1]) >= Math.min(from.y, to.y) &&
    Math.min(a[1], b[1]) <= Math.max(from.y, to.y)
  );
}

/** The fraction of the way at which a move first touches a wall that is near it, or Infinity. */
function touch(wall: Wall, from: Point, to: Point): number {
  const { a, b } = wall;
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  const [start, end] = [side(wall, from), side(wall, to)];
  if (start === 0 && isNear(wall, from, from)) return Infinity; // One may always step off a wall.
  const across = ([x, y]: Wall["a"]) => dx * (y - from.y) - dy * (x - from.x);
  if (start * end > 0 || across(a) * across(b) > 0) return Infinity;
  if (start !== end) return start / (start - end);
  const along = ([x, y]: Wall["a"]) => dx * (x - from.x) + dy * (y - from.y);
  return Math.max(0, Math.min(along(a), along(b)) / (dx * dx + dy * dy || 1));
}

function firstWall(walls: readonly Wall[], from: Point, to: Point) {
  let first: { wall: Wall; fraction: number } | null = null;
  for (const wall of walls) {
    const fraction = wall.move && isNear(wall, from, to) ? touch(wall, from, to) : Infinity;
    if (fraction < (first?.fraction ?? Infinity) && !letsThrough(wall, from)) {
      first = { wall, fraction };
    }
  }
  return first;
}

/** Whether a player may move in this straight line, by the server's rule: any touch after the start blocks. */
export function isWalkable(walls: readonly Wall[], from: Point, to: Point): boolean {
  return firstWall(walls, from, to) === null;
}

/** Sliding never takes an entity further than its move is long, give or take rounding. */
function inReach(walls: readonly Wall[], from: Point, length: number): Wall[] {
  const reach = length + 4;
  const low = { x: from.x - reach, y: from.y - reach };
  const high = { x: from.x + reach, y: from.y + reach };
  return walls.filter((wall) => isNear(wall, low, high));
}

export function plus(point: Point, offset: Point): Point {
  return { x: point.x + offset.x, y: point.y + offset.y };
}

export function minus(point: Point, offset: Point): Point {
  return { x: point.x - offset.x, y: point.y - offset.y };
}

/**
 * As `stopAtWalls`, for a formation whose members stand at these offsets from `from`.
 * Each member's walls are shifted to where they would be for `from`, so any of them stops all.
 */
export function stopFormationAtWalls(
  walls: readonly Wall[],
  offsets: readonly Point[],
  from: Point,
  to: Point,
): Point[] {
  const shifted = offsets.flatMap((offset) => {
    const shift = ([x, y]: Wall["a"]) => [x - offset.x, y - offset.y] as const;
    const near = inReach(walls, plus(from, offset), distance(from, to));
    return near.map((wall) => ({ ...wall, a: shift(wall.a), b: shift(wall.b) }));
  });
  return stopAtWalls(shifted, from, to);
}

/**
 * The walkable steps from `from` towards `to`: up to the first wall, then along it.
 * The last is where the entity stops; there are none if it cannot move.
 */
export function stopAtWalls(walls: readonly Wall[], from: Point, to: Point): Point[] {
  const steps: Point[] = [];
  walls = inReach(walls, from, distance(from, to));
  for (let leg = 0; leg < 2 && !samePoint(from, to); leg++) {
    const hit = firstWall(walls, from, to);
    if (!hit) return [...steps, to];
    const { a, b } = hit.wall;
    const [wx, wy] = [b[0] - a[0], b[1] - a[1]];
    const length = Math.hypot(wx, wy) || 1;
    const clearance = Math.abs(side(hit.wall, from)) / length || hit.fraction * distance(from, to);
    const stop = rounded(between(from, to, hit.fraction * Math.max(0, 1 - WALL_GAP / clearance)));
    if (!samePoint(from, stop) && isWalkable(walls, from, stop)) steps.push((from = stop));
    const slide = ((to.x - from.x) * wx + (to.y - from.y) * wy) / length ** 2;
    to = rounded({ x: from.x + wx * slide, y: from.y + wy * slide });
  }
  return steps;
}

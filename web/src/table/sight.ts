/** The outline of what an eye sees. It shapes the fog mask only: the server decides what is sent. */

import { distance, letsThrough, side } from "../client/geometry.js";
import type { Point, Wall } from "../client/index.js";

/** At 40 squares, neighbouring rays are a sixteenth of a square apart. */
const RAYS = 4096;
const STEP = (2 * Math.PI) / RAYS;
/** Half a step off the axes, so that no ray runs along a wall of the grid or through its joints. */
const COS = Float64Array.from({ length: RAYS }, (_, ray) => Math.cos((ray + 0.5) * STEP));
const SIN = Float64Array.from({ length: RAYS }, (_, ray) => Math.sin((ray + 0.5) * STEP));

function distanceToWall({ a, b }: Wall, eye: Point): number {
  const [dx, dy] = [b[0] - a[0], b[1] - a[1]];
  const t = Math.min(
    1,
    Math.max(0, ((eye.x - a[0]) * dx + (eye.y - a[1]) * dy) / (dx * dx + dy * dy)),
  );
  return distance(eye, { x: a[0] + t * dx, y: a[1] + t * dy });
}

function blocksSight(wall: Wall, eye: Point): boolean {
  if (wall.sight === "none" || letsThrough(wall, eye)) return false;
  if (wall.clear_within === undefined && wall.clear_beyond === undefined) return true;
  const away = distanceToWall(wall, eye);
  return away > (wall.clear_within ?? -1) && away <= (wall.clear_beyond ?? Infinity);
}

/** Each wall shortens the rays within its angle, so the cost is that of reading the walls once. */
export function sightOutline(walls: readonly Wall[], eye: Point, range: number): Point[] {
  const reach = new Float64Array(RAYS).fill(range);
  const firstLimited = new Float64Array(RAYS).fill(Infinity);
  for (const wall of walls) {
    const area = side(wall, eye);
    if (area === 0 || !blocksSight(wall, eye)) continue;
    const [a, b] = area > 0 ? [wall.a, wall.b] : [wall.b, wall.a];
    const rayAt = ([x, y]: Wall["a"]) =>
      Math.ceil(Math.atan2(y - eye.y, x - eye.x) / STEP - 0.5) & (RAYS - 1);
    const [dx, dy] = [b[0] - a[0], b[1] - a[1]];
    for (let ray = rayAt(a), end = rayAt(b); ray !== end; ray = (ray + 1) % RAYS) {
      let length = Math.abs(area / ((COS[ray] ?? 0) * dy - (SIN[ray] ?? 0) * dx));
      if (wall.sight === "limited") {
        const other = firstLimited[ray] ?? Infinity;
        firstLimited[ray] = Math.min(length, other);
        length = Math.max(length, other);
      }
      reach[ray] = Math.min(length, reach[ray] ?? 0);
    }
  }
  const ends = Array.from(reach, (length, ray) => ({
    x: eye.x + length * (COS[ray] ?? 0),
    y: eye.y + length * (SIN[ray] ?? 0),
  }));
  // Most rays end on the same wall as both neighbours, and add nothing to the outline.
  return ends.filter((end, ray) => {
    const [before = end, after = end] = [ends.at(ray - 1), ends[(ray + 1) % RAYS]];
    const bend = (end.x - before.x) * (after.y - end.y) - (end.y - before.y) * (after.x - end.x);
    return Math.abs(bend) > 1e-6 * distance(before, after) ** 2;
  });
}

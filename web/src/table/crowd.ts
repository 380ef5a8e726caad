import type { Point } from "../client/index.js";

const ROW_PIXELS = 64;

/** A rectangle on screen, by its centre. */
export interface Box extends Point {
  width: number;
  height: number;
}

/** The boxes placed so far, in rows, so that a new one is compared only with those near it. */
export class Crowd {
  readonly #rows = new Map<number, Box[]>();

  #rowsOf({ y, height }: Box): Box[][] {
    const rows = [];
    // A huge token reaches far off screen.
    const last = Math.min(y + height / 2, innerHeight) / ROW_PIXELS;
    for (let row = Math.floor(Math.max(y - height / 2, 0) / ROW_PIXELS); row <= last; row++) {
      const boxes = this.#rows.get(row) ?? [];
      this.#rows.set(row, boxes);
      rows.push(boxes);
    }
    return rows;
  }

  add(box: Box): void {
    for (const row of this.#rowsOf(box)) row.push(box);
  }

  overlaps(box: Box): boolean {
    const hits = (other: Box) =>
      2 * Math.abs(box.x - other.x) < box.width + other.width &&
      2 * Math.abs(box.y - other.y) < box.height + other.height;
    return this.#rowsOf(box).some((row) => row.some(hits));
  }
}

const ROW_PIXELS = 64;

/** A rectangle on screen, by its centre. */
export interface Box {
  x: number;
  y: number;
  width: number;
  height: number;
}

export function overlap(a: Box, b: Box): boolean {
  return (
    2 * Math.abs(a.x - b.x) < a.width + b.width && 2 * Math.abs(a.y - b.y) < a.height + b.height
  );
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
    return this.#rowsOf(box).some((row) => row.some((other) => overlap(box, other)));
  }
}

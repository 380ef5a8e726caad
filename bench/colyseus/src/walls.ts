// Exact segment tests over a uniform grid. Coordinates stay below 2^24, so doubles hold every
// cross product exactly.
import type { Wall } from "./document.js";

const CELL = 2048;
export const SIGHT = 1;
export const MOVE = 2;

export class WallGrid {
  private readonly columns: number;
  private readonly rows: number;
  /** ax, ay, bx, by and what it blocks, for each wall in each cell, cell after cell. */
  private readonly walls: Int32Array;
  private readonly cellStarts: Int32Array;

  constructor(width: number, height: number, walls: Wall[]) {
    this.columns = Math.floor(width / CELL) + 1;
    this.rows = Math.floor(height / CELL) + 1;
    const cells = Array.from({ length: this.columns * this.rows }, (): number[] => []);
    for (const { a, b, sight, move, door } of walls) {
      if (door === "open") continue;
      const blocks = (sight === "block" ? SIGHT : 0) | (move ? MOVE : 0);
      const [left, right] = [this.column(Math.min(a[0], b[0])), this.column(Math.max(a[0], b[0]))];
      const [top, bottom] = [this.row(Math.min(a[1], b[1])), this.row(Math.max(a[1], b[1]))];
      for (let row = top; row <= bottom; row++) {
        for (let column = left; column <= right; column++) {
          cells[row * this.columns + column].push(...a, ...b, blocks);
        }
      }
    }
    this.walls = Int32Array.from(cells.flat());
    this.cellStarts = new Int32Array(cells.length + 1);
    cells.forEach((cell, i) => (this.cellStarts[i + 1] = this.cellStarts[i] + cell.length));
  }

  /** Whether the segment touches, even at an end, a wall that blocks SIGHT or MOVE. */
  blocks(what: number, px: number, py: number, qx: number, qy: number): boolean {
    if (py > qy) return this.blocks(what, qx, qy, px, py);
    const { walls, cellStarts } = this;
    const dx = qx - px, dy = qy - py;
    const minX = Math.min(px, qx), maxX = Math.max(px, qx);
    for (let row = this.row(py), last = this.row(qy); row <= last; row++) {
      const enters = dy ? px + (dx * (Math.max(py, row * CELL) - py)) / dy : px;
      const leaves = dy ? px + (dx * (Math.min(qy, (row + 1) * CELL) - py)) / dy : qx;
      const first = row * this.columns + this.column(Math.min(enters, leaves) - 1);
      const end = cellStarts[row * this.columns + this.column(Math.max(enters, leaves) + 1) + 1];
      for (let i = cellStarts[first]; i < end; i += 5) {
        if (!(walls[i + 4] & what)) continue;
        const ax = walls[i], ay = walls[i + 1], bx = walls[i + 2], by = walls[i + 3];
        if (Math.max(ax, bx) < minX || Math.min(ax, bx) > maxX) continue;
        if (Math.max(ay, by) < py || Math.min(ay, by) > qy) continue;
        if ((dx * (ay - py) - dy * (ax - px)) * (dx * (by - py) - dy * (bx - px)) > 0) continue;
        const wx = bx - ax, wy = by - ay;
        if ((wx * (py - ay) - wy * (px - ax)) * (wx * (qy - ay) - wy * (qx - ax)) <= 0) return true;
      }
    }
    return false;
  }

  private column(x: number): number {
    return Math.max(0, Math.min(this.columns - 1, Math.floor(x / CELL)));
  }

  private row(y: number): number {
    return Math.max(0, Math.min(this.rows - 1, Math.floor(y / CELL)));
  }
}

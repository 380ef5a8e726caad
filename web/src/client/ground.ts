import type { Box, GroundRuns, Point } from "./model.js";
import { outline } from "./outline.js";

/** A part of a scene, made of small square cells: what is explored, in sight or lit. */
export class Ground {
  /** The side of a cell, in raw units. */
  readonly cell: number;
  readonly columns: number;
  readonly rows: number;
  /** The cells, counted in reading order, at which the ground starts, stops, starts again... */
  readonly #edges: number[];
  #outline: Point[][] | undefined;

  constructor({ cell, columns, rows, runs }: GroundRuns) {
    [this.cell, this.columns, this.rows] = [cell, columns, rows];
    let total = 0;
    this.#edges = runs.map((run) => (total += run));
    if (runs.length % 2) this.#edges.pop();
  }

  has({ x, y }: Point): boolean {
    return this.#hasCell(Math.floor(x / this.cell), Math.floor(y / this.cell));
  }

  /** Whether any of it lies in the box. */
  touches({ x, y, width, height }: Box): boolean {
    const { cell, columns } = this;
    const left = Math.max(0, Math.floor(x / cell));
    const right = Math.min(columns, Math.ceil((x + width) / cell));
    const bottom = Math.min(this.rows, Math.ceil((y + height) / cell));
    for (let row = Math.max(0, Math.floor(y / cell)); row < bottom && left < right; row++) {
      const passed = this.#edgesUpTo(row * columns + left);
      if (passed % 2 || (this.#edges[passed] ?? Infinity) < row * columns + right) return true;
    }
    return false;
  }

  /** The cells that are in only one of two grounds of the same scene. */
  difference(other: Ground): Ground {
    const edges = new Set<number>();
    for (const edge of this.#edges.concat(other.#edges)) if (!edges.delete(edge)) edges.add(edge);
    const sorted = [...edges].sort((a, b) => a - b);
    const { cell, columns, rows } = this;
    const runs = sorted.map((edge, index) => edge - (sorted[index - 1] ?? 0));
    return new Ground({ cell, columns, rows, runs });
  }

  /** A byte for each cell in reading order, 255 in and 0 out, to use as a texture. */
  mask(): Uint8Array {
    const mask = new Uint8Array(this.columns * this.rows);
    for (const [start, end] of this.#stretches()) mask.fill(255, start, end);
    return mask;
  }

  /** Its edges, smoothed, as closed loops in raw units. Either fill rule leaves the holes open. */
  outline(): readonly (readonly Point[])[] {
    const { cell, columns } = this;
    const starts = () =>
      this.#stretches().flatMap(([start, end]) => {
        const cells = [{ x: start % columns, y: Math.floor(start / columns) }];
        for (let y = Math.floor(start / columns) + 1; y * columns < end; y++)
          cells.push({ x: 0, y });
        return cells;
      });
    return (this.#outline ??= outline((x, y) => this.#hasCell(x, y), starts()).map((loop) =>
      loop.map(({ x, y }) => ({ x: x * cell, y: y * cell })),
    ));
  }

  #stretches(): [start: number, end: number][] {
    const edges = this.#edges;
    return edges.flatMap((end, index) => (index % 2 ? [[edges[index - 1] ?? 0, end]] : []));
  }

  #hasCell(column: number, row: number): boolean {
    if (column < 0 || column >= this.columns) return false;
    return this.#edgesUpTo(row * this.columns + column) % 2 === 1;
  }

  #edgesUpTo(cell: number): number {
    let [low, high] = [0, this.#edges.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.#edges[middle] ?? 0) <= cell) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

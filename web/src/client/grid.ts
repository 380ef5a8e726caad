/**
 * A scene's grid, with the same geometry as the server's core/geometry/grid.py.
 *
 * A hex is one square across its flat sides. The layouts that end in "r" stand in rows, and those
 * that end in "q" in columns. The odd or even ones are shifted by half a hex.
 */

import { distance } from "./geometry.js";
import { type Point, type Scene, SQUARE } from "./model.js";

/** All that is needed of a scene. With neither key, it has squares that start at 0, 0. */
export type GridSettings = Partial<Pick<Scene, "grid" | "grid_origin">>;
export type Cell = readonly [column: number, row: number];

const RULES = ["straight", "chebyshev", "alternating"] as const;
export type Rule = (typeof RULES)[number];

/** A hex's length from corner to corner. */
export const HEX_LENGTH = (SQUARE * 2) / Math.sqrt(3);
/** The distance between lines of hexes. */
const HEX_PITCH = (HEX_LENGTH * 3) / 4;
// prettier-ignore
const AROUND: readonly Cell[] = [[1, 0], [0, 1], [-1, 0], [0, -1], [1, 1], [-1, 1], [-1, -1], [1, -1]];

function around([column, row]: Cell): Cell[] {
  return AROUND.map(([dx, dy]) => [column + dx, row + dy]);
}

/** A scene with no grid is treated as squares. */
export class Grid {
  readonly isHex: boolean;
  readonly inColumns: boolean;
  readonly origin: Point;
  readonly #shiftedParity: number;

  constructor({ grid = "square", grid_origin: [x, y] = [0, 0] }: GridSettings) {
    this.isHex = grid.startsWith("hex");
    this.inColumns = grid.endsWith("-q");
    this.origin = { x, y };
    this.#shiftedParity = grid.includes("-odd-") ? 1 : 0;
  }

  centre(cell: Cell): Point {
    const { x, y } = this.origin;
    if (!this.isHex) return { x: x + (cell[0] + 0.5) * SQUARE, y: y + (cell[1] + 0.5) * SQUARE };
    const [place, line] = this.#turned(cell);
    const along = (place + ((line & 1) === this.#shiftedParity ? 1 : 0.5)) * SQUARE;
    const [dx, dy] = this.#turned([along, Math.round(line * HEX_PITCH + HEX_LENGTH / 2)]);
    return { x: x + dx, y: y + dy };
  }

  cellAt(point: Point): Cell {
    const [width, height] = this.#turned([SQUARE, this.isHex ? HEX_PITCH : SQUARE]);
    const { x, y } = this.origin;
    const box: Cell = [Math.floor((point.x - x) / width), Math.floor((point.y - y) / height)];
    if (!this.isHex) return box;
    const away = (cell: Cell) => distance(point, this.centre(cell));
    return around(box).reduce(
      (nearest, cell) => (away(cell) < away(nearest) ? cell : nearest),
      box,
    );
  }

  neighbours(cell: Cell): Cell[] {
    return around(cell).filter((other) => this.steps(cell, other) === 1);
  }

  /** How many moves to a neighbouring cell it takes. Squares that share a corner count. */
  steps(start: Cell, end: Cell): number {
    const [from, to] = [this.#axial(start), this.#axial(end)];
    const [dq, dr] = [to[0] - from[0], to[1] - from[1]];
    return Math.max(Math.abs(dq), Math.abs(dr), this.isHex ? Math.abs(dq + dr) : 0);
  }

  /** The same cell, counted along two axes that run straight through the grid. */
  #axial(cell: Cell): Cell {
    if (!this.isHex) return cell;
    const [place, line] = this.#turned(cell);
    return [place - Math.floor((line + 1 - this.#shiftedParity) / 2), line];
  }

  /** Hexes in columns are hexes in rows with the two axes swapped. */
  #turned([a, b]: readonly [number, number]): readonly [number, number] {
    return this.inColumns ? [b, a] : [a, b];
  }
}

/**
 * The nearest centre at which an entity of this size fills whole squares, or quarters if tiny.
 * On hexes it is the nearest hex's centre, and with no grid it is the point itself.
 */
export function snap(point: Point, size = SQUARE, scene: GridSettings | null = null): Point {
  if (scene?.grid === "none") return { x: point.x, y: point.y };
  const grid = new Grid(scene ?? {});
  if (grid.isHex) return grid.centre(grid.cellAt(point));
  const cell = size <= SQUARE / 2 ? SQUARE / 2 : SQUARE;
  const offset = Math.max(1, Math.round(size / cell)) % 2 ? cell / 2 : 0;
  const nearest = (value: number, start: number) =>
    Math.round((value - start) / cell) * cell + start;
  return {
    x: nearest(point.x, grid.origin.x + offset),
    y: nearest(point.y, grid.origin.y + offset),
  };
}

/** A path's length in squares. Its points may also be `[x, y]`, as the HTTP API gives them. */
export function measure(
  path: readonly (Point | readonly [number, number])[],
  scene: GridSettings | null = null,
  rule: Rule = "chebyshev",
): number {
  if (!RULES.includes(rule)) throw new RangeError(`the rule must be one of ${RULES.join(", ")}`);
  const points = path.map((point) => ("x" in point ? point : { x: point[0], y: point[1] }));
  const legs = points.map((to, index) => [points[index - 1] ?? to, to] as const);
  if (rule === "straight" || scene?.grid === "none")
    return legs.reduce((sum, [from, to]) => sum + distance(from, to), 0) / SQUARE;
  const grid = new Grid(scene ?? {});
  let [steps, diagonals] = [0, 0];
  for (const [from, to] of legs) {
    const [start, end] = [grid.cellAt(from), grid.cellAt(to)];
    steps += grid.steps(start, end);
    diagonals += Math.min(Math.abs(end[0] - start[0]), Math.abs(end[1] - start[1]));
  }
  return rule === "alternating" && !grid.isHex ? steps + Math.floor(diagonals / 2) : steps;
}

/** A plain floor where there is no picture, and over either the grid, the walls and the doors. */

import { Grid, HEX_LENGTH } from "../client/grid.js";
import type { Point, Scene, Wall } from "../client/index.js";
import { el } from "../page/dom.js";
import type { Camera } from "./camera.js";
import { clear, COLOURS, newContext, stroke } from "./paint.js";

const MIN_GRID_PIXELS = 9;
/** Each hex is drawn by itself, so they cost more than the lines of a square grid. */
const MIN_HEX_PIXELS = 16;
const GRID_COLOUR = "rgb(60 45 25 / 0.14)";

/** Each kind differs in weight or dash as well as in colour. Lengths are in wall widths. */
const WALL_STYLES = {
  solid: { colour: COLOURS.ink, weight: 1, dash: [] },
  seeThrough: { colour: COLOURS.glass, weight: 0.6, dash: [] },
  limited: { colour: COLOURS.moss, weight: 0.7, dash: [0.1, 1.6] },
  passable: { colour: COLOURS.ink, weight: 0.5, dash: [1.5, 1.5] },
  secret: { colour: COLOURS.secret, weight: 1, dash: [1, 1.6] },
  open: { colour: COLOURS.wood, weight: 0.4, dash: [0.6, 1.2] },
  shut: { colour: COLOURS.wood, weight: 1.4, dash: [] },
};

function styleOf(wall: Wall): keyof typeof WALL_STYLES {
  if (wall.door) return wall.door === "open" ? "open" : wall.secret ? "secret" : "shut";
  if (wall.sight !== "block") return wall.sight === "none" ? "seeThrough" : "limited";
  return wall.move ? "solid" : "passable";
}

export class Floor {
  /** It lies under the picture, and `lines` over it. */
  readonly plain = el("div", "floor");
  readonly #context = newContext();
  readonly lines = this.#context.canvas;

  constructor(private readonly camera: Camera) {}

  /** A picture has its own walls painted in, so over one they are drawn only if `outline`. */
  draw(scene: Scene, outline: boolean): void {
    const { walls } = scene;
    const corner = this.camera.toScreen({ x: 0, y: 0 });
    const far = this.camera.toScreen({ x: scene.width, y: scene.height });
    const [width, height] = [(far.x - corner.x) / 1000, (far.y - corner.y) / 1000];
    this.plain.style.transform = `translate(${corner.x}px, ${corner.y}px) scale(${width}, ${height})`;
    this.plain.hidden = !!scene.picture;
    clear(this.#context, this.camera);
    const grid = new Grid(scene);
    if (grid.isHex) this.#drawHexes(grid, corner, far);
    else if (scene.grid === "square") this.#drawSquares(grid, corner, far);
    this.#drawWalls(
      scene.picture && !outline ? walls.filter((wall) => wall.door) : walls,
      !!scene.picture,
    );
  }

  #drawHexes(grid: Grid, corner: Point, far: Point): void {
    const { camera } = this;
    if (camera.squarePixels < MIN_HEX_PIXELS) return;
    const context = this.#context;
    const radius = (HEX_LENGTH / 2) * camera.scale;
    // Three sides of each hex are enough, as its neighbours draw the others.
    const angles = [0, 1, 2, 3].map((n) => ((n + (grid.inColumns ? 0 : 0.5)) * Math.PI) / 3);
    const [left, top] = grid.cellAt(camera.toWorld({ x: 0, y: 0 }));
    const [right, bottom] = grid.cellAt(camera.toWorld({ x: camera.width, y: camera.height }));
    context.save();
    context.beginPath();
    context.rect(corner.x, corner.y, far.x - corner.x, far.y - corner.y);
    context.clip();
    context.beginPath();
    for (let row = top - 1; row <= bottom + 1; row++) {
      for (let column = left - 1; column <= right + 1; column++) {
        const { x, y } = camera.toScreen(grid.centre([column, row]));
        angles.forEach((angle, index) =>
          context[index ? "lineTo" : "moveTo"](
            x + radius * Math.cos(angle),
            y + radius * Math.sin(angle),
          ),
        );
      }
    }
    stroke(context, GRID_COLOUR, 1.5);
    context.restore();
  }

  #drawSquares(grid: Grid, corner: Point, far: Point): void {
    const { squarePixels: step, width, height } = this.camera;
    if (step < MIN_GRID_PIXELS) return;
    const origin = this.camera.toScreen(grid.origin);
    const first = (line: number, edge: number) => line + Math.ceil((edge - line) / step) * step;
    const [left, top] = [Math.max(0, corner.x), Math.max(0, corner.y)];
    const [right, bottom] = [Math.min(width, far.x), Math.min(height, far.y)];
    const context = this.#context;
    context.fillStyle = GRID_COLOUR;
    for (let x = first(origin.x, left); x < right; x += step)
      context.fillRect(Math.round(x), top, 1, bottom - top);
    for (let y = first(origin.y, top); y < bottom; y += step)
      context.fillRect(left, Math.round(y), right - left, 1);
  }

  #drawWalls(walls: readonly Wall[], overPicture: boolean): void {
    const { camera } = this;
    const context = this.#context;
    const scaled = camera.squarePixels * (overPicture ? 0.06 : 0.13);
    // A line one pixel wide is painted many times faster, and far out is when all walls show.
    const width = scaled < 1.5 ? 1 : scaled;
    const styles = walls.map(styleOf);
    for (const [name, { colour, weight, dash }] of Object.entries(WALL_STYLES)) {
      context.beginPath();
      for (const { a, b } of walls.filter((_, index) => styles[index] === name)) {
        const from = camera.toScreen({ x: a[0], y: a[1] });
        const to = camera.toScreen({ x: b[0], y: b[1] });
        if (!camera.shows(from, Math.abs(to.x - from.x) + Math.abs(to.y - from.y) + width))
          continue;
        context.moveTo(from.x, from.y);
        context.lineTo(to.x, to.y);
      }
      const shade = overPicture && colour === COLOURS.ink ? COLOURS.gold : colour;
      stroke(
        context,
        shade,
        width * weight,
        dash.map((length) => length * width),
      );
    }
  }
}

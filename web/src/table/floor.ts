/** The layer under the fog: the picture's tiles or a plain floor, and the grid. */

import { Grid, HEX_LENGTH } from "../client/grid.js";
import { type Point, type SceneMap, TileCache, type Tiles } from "../client/index.js";
import type { Camera } from "./camera.js";
import { clear, newContext, pixelRatio, stroke } from "./paint.js";

const MIN_GRID_PIXELS = 9;
/** Each hex is drawn by itself, so they cost more than the lines of a square grid. */
const MIN_HEX_PIXELS = 16;
const FLOOR_COLOUR = "#e8ddc4";
const GRID_COLOUR = "rgb(60 45 25 / 0.14)";

export class Floor {
  readonly #context = newContext("floor");
  readonly element = this.#context.canvas;
  readonly cache: TileCache<ImageBitmap>;

  constructor(
    private readonly camera: Camera,
    onTile: () => void,
  ) {
    this.cache = new TileCache({
      decode: (file) => createImageBitmap(file),
      release: (image) => image.close(),
      onChange: onTile,
    });
  }

  draw({ scene, tiles }: SceneMap): void {
    const context = this.#context;
    const corner = this.camera.toScreen({ x: 0, y: 0 });
    const far = this.camera.toScreen({ x: scene.width, y: scene.height });
    clear(context, this.camera);
    context.fillStyle = tiles ? "#000" : FLOOR_COLOUR;
    context.fillRect(corner.x, corner.y, far.x - corner.x, far.y - corner.y);
    this.#drawTiles(tiles);
    const grid = new Grid(scene);
    if (grid.isHex) this.#drawHexes(grid, corner, far);
    else if (scene.grid === "square") this.#drawSquares(grid, corner, far);
  }

  #drawTiles(tiles: Tiles | null): void {
    const { camera } = this;
    const ratio = pixelRatio();
    // Tiles that met within a pixel would leave a faint seam.
    const whole = (length: number) => Math.round(length * ratio) / ratio;
    for (const tile of this.cache.show(tiles, camera.view, camera.scale * ratio)) {
      const from = camera.toScreen(tile);
      const to = camera.toScreen({ x: tile.x + tile.width, y: tile.y + tile.height });
      const [left, top] = [whole(from.x), whole(from.y)];
      this.#context.drawImage(tile.image, left, top, whole(to.x) - left, whole(to.y) - top);
    }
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
}

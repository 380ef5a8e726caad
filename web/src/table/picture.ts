import { TileCache, type Tiles } from "../client/index.js";
import type { Camera } from "./camera.js";
import { clear, newContext, pixelRatio } from "./paint.js";

/** The scene's picture, drawn from the tiles that suit the zoom. */
export class Picture {
  readonly #context = newContext("picture");
  readonly element = this.#context.canvas;
  readonly cache: TileCache<ImageBitmap>;

  constructor(
    private readonly camera: Camera,
    onChange: () => void,
  ) {
    this.cache = new TileCache({
      decode: (file) => createImageBitmap(file),
      release: (image) => image.close(),
      onChange,
    });
  }

  draw(tiles: Tiles | null): void {
    const { camera } = this;
    const ratio = pixelRatio();
    const shown = this.cache.show(tiles, camera.view, camera.scale * ratio);
    this.element.hidden = !tiles;
    if (!tiles) return;
    clear(this.#context, camera);
    // Tiles that met within a pixel would leave a faint seam.
    const whole = (length: number) => Math.round(length * ratio) / ratio;
    for (const { image, x, y, width, height } of shown) {
      const from = camera.toScreen({ x, y });
      const to = camera.toScreen({ x: x + width, y: y + height });
      const [left, top] = [whole(from.x), whole(from.y)];
      this.#context.drawImage(image, left, top, whole(to.x) - left, whole(to.y) - top);
    }
  }
}

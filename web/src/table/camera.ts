import { type Box, type Point, SQUARE } from "../client/index.js";

const MAX_SQUARE_PIXELS = 320;
const FIT_MARGIN = 0.94;

/** Which part of the scene is on screen. Screen points are CSS pixels within the table. */
export class Camera {
  centre: Point = { x: 0, y: 0 };
  /** Pixels to a raw unit. */
  scale = 48 / SQUARE;
  width = 0;
  height = 0;
  scene = { width: SQUARE, height: SQUARE };
  #fitted = false;

  constructor(private readonly onChange: () => void) {}

  get squarePixels(): number {
    return this.scale * SQUARE;
  }

  /** The part of the scene that is on screen. */
  get view(): Box {
    const [width, height] = [this.width / this.scale, this.height / this.scale];
    return { ...this.toWorld({ x: 0, y: 0 }), width, height };
  }

  get #fitScale(): number {
    return FIT_MARGIN * Math.min(this.width / this.scene.width, this.height / this.scene.height);
  }

  toScreen({ x, y }: Point): Point {
    return {
      x: (x - this.centre.x) * this.scale + this.width / 2,
      y: (y - this.centre.y) * this.scale + this.height / 2,
    };
  }

  toWorld({ x, y }: Point): Point {
    return {
      x: (x - this.width / 2) / this.scale + this.centre.x,
      y: (y - this.height / 2) / this.scale + this.centre.y,
    };
  }

  /** Whether a screen point is in view, or within `margin` pixels of it. */
  shows({ x, y }: Point, margin = 0): boolean {
    return x > -margin && y > -margin && x < this.width + margin && y < this.height + margin;
  }

  lookAt({ x, y }: Point, scale = this.scale): void {
    this.#fitted = false;
    this.scale = this.#allowed(scale);
    this.centre = {
      x: Math.min(Math.max(x, 0), this.scene.width),
      y: Math.min(Math.max(y, 0), this.scene.height),
    };
    this.onChange();
  }

  /** Bring a point into view, if it is not well inside already. */
  reveal(point: Point): void {
    if (!this.shows(this.toScreen(point), -40)) this.lookAt(point);
  }

  fit(): void {
    this.lookAt({ x: this.scene.width / 2, y: this.scene.height / 2 }, this.#fitScale);
    this.#fitted = true;
  }

  /** A view of the whole map stays one. */
  resize(width: number, height: number): void {
    Object.assign(this, { width, height });
    if (this.#fitted) this.fit();
    else this.onChange();
  }

  pan(dx: number, dy: number): void {
    this.lookAt({ x: this.centre.x - dx / this.scale, y: this.centre.y - dy / this.scale });
  }

  /** What is under the screen point `about` stays there. */
  zoom(factor: number, about: Point = { x: this.width / 2, y: this.height / 2 }): void {
    const fixed = this.toWorld(about);
    const scale = this.#allowed(this.scale * factor);
    const towards = (from: number, to: number) => from + ((to - from) * this.scale) / scale;
    this.lookAt({ x: towards(fixed.x, this.centre.x), y: towards(fixed.y, this.centre.y) }, scale);
  }

  #allowed(scale: number): number {
    return Math.min(Math.max(scale, this.#fitScale / 2, 1e-6), MAX_SQUARE_PIXELS / SQUARE);
  }
}

/** The mask over what a player's tokens do not see. What they saw earlier stays dimly visible. */

import { type Point, type Scene, SQUARE, type Wall } from "../client/index.js";
import type { Camera } from "./camera.js";
import { clear, COLOURS, type Context, newContext } from "./paint.js";
import { sightOutline } from "./sight.js";

const MEMORY_PIXELS = 1024;
const MEMORY_BRIGHTNESS = 0.3;
/** Light spills this far past a wall, so that the wall and its door badges show. */
const SPILL = SQUARE / 4;
const MIN_SPILL_PIXELS = 3;
const SPILL_BRIGHTNESS = 0.2;

export interface Eye extends Point {
  range: number | null;
}

function light(context: Context, outline: Path2D): void {
  context.lineWidth = 2 * SPILL;
  context.lineJoin = "round";
  context.globalAlpha = SPILL_BRIGHTNESS;
  if (context.getTransform().a * SPILL >= MIN_SPILL_PIXELS) context.stroke(outline);
  context.globalAlpha = 1;
  context.fill(outline);
}

export class Fog {
  readonly #context = newContext();
  readonly element = this.#context.canvas;
  readonly #memory = newContext();
  #memoryOf = "";
  #walls: readonly Wall[] = [];
  #outlines = new Map<string, Path2D>();
  #stale = true;

  constructor(private readonly camera: Camera) {}

  /** Set who looks, and from where. */
  look(scene: Scene, viewer: string, eyes: readonly Eye[]): void {
    this.#forgetOtherMaps(scene, viewer);
    if (scene.walls !== this.#walls) this.#outlines.clear();
    this.#stale ||= scene.walls !== this.#walls;
    this.#walls = scene.walls;
    const outlines = new Map<string, Path2D>();
    for (const eye of eyes) {
      const key = [eye.x, eye.y, eye.range].join();
      outlines.set(key, this.#outlines.get(key) ?? this.#trace(scene, eye));
    }
    this.#stale ||= outlines.size !== this.#outlines.size;
    this.#outlines = outlines;
  }

  #forgetOtherMaps({ width, height, picture, walls }: Scene, viewer: string): void {
    const subject = [viewer, width, height, picture, walls.length].join();
    if (subject === this.#memoryOf) return;
    this.#memoryOf = subject;
    this.#memory.canvas.width = this.#memory.canvas.height = MEMORY_PIXELS;
    this.#memory.scale(MEMORY_PIXELS / width, MEMORY_PIXELS / height);
    this.#outlines.clear();
    this.#stale = true;
  }

  #trace(scene: Scene, eye: Eye): Path2D {
    const outline = new Path2D();
    const range = Math.min(eye.range ?? Infinity, scene.width + scene.height);
    for (const { x, y } of sightOutline(scene.walls, eye, range)) outline.lineTo(x, y);
    outline.closePath();
    light(this.#memory, outline);
    this.#stale = true;
    return outline;
  }

  draw(scene: Scene, cameraMoved: boolean): void {
    if (!this.#stale && !cameraMoved) return;
    this.#stale = false;
    const { camera } = this;
    const context = this.#context;
    clear(context, camera);
    context.save();
    context.fillStyle = COLOURS.night;
    context.fillRect(0, 0, camera.width, camera.height);
    const corner = camera.toScreen({ x: 0, y: 0 });
    context.transform(camera.scale, 0, 0, camera.scale, corner.x, corner.y);
    context.globalCompositeOperation = "destination-out";
    context.globalAlpha = MEMORY_BRIGHTNESS;
    context.drawImage(this.#memory.canvas, 0, 0, scene.width, scene.height);
    for (const outline of this.#outlines.values()) light(context, outline);
    context.restore();
  }
}

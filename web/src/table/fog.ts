/** The mask over what a player's tokens do not see. What they saw earlier stays dimly visible. */

import { type Point, type Scene, SQUARE, type Wall } from "../client/index.js";
import type { Camera } from "./camera.js";
import { doorCentre } from "./doors.js";
import { clear, COLOURS, type Context, newContext } from "./paint.js";
import { sightOutline } from "./sight.js";

const MEMORY_PIXELS = 1024;
const MEMORY_BRIGHTNESS = 0.3;
/** Light fades out over this distance past its edge, so that a wall shows. */
const SPILL = SQUARE / 4;
/** A blur costs more the wider it is. */
const MAX_SPILL_PIXELS = 12;
/** The mask is soft, so it needs only this many pixels for each of the table's. */
const RESOLUTION = 0.5;

export interface Eye extends Point {
  range: number | null;
}

function light(context: Context, outline: Path2D): void {
  const spill = Math.min(context.getTransform().a * SPILL, MAX_SPILL_PIXELS);
  context.shadowColor = "#000";
  context.shadowBlur = spill < 1.5 ? 0 : spill * 1.5;
  context.fill(outline);
}

export class Fog {
  readonly #context = newContext();
  readonly element = this.#context.canvas;
  readonly #memory = newContext();
  /** Never transformed, so it tests points in raw units. */
  readonly #probe = newContext();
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

  /** Whether an eye sees either face of this door. */
  lights(door: Wall): boolean {
    const { x, y } = doorCentre(door);
    const [dx, dy] = [door.b[0] - door.a[0], door.b[1] - door.a[1]];
    const out = SQUARE / 16 / (Math.hypot(dx, dy) || 1);
    return [...this.#outlines.values()].some((outline) =>
      [out, -out].some((by) => this.#probe.isPointInPath(outline, x + dy * by, y - dx * by)),
    );
  }

  /** Returns whether anything had changed. */
  draw(scene: Scene, cameraMoved: boolean): boolean {
    if (!this.#stale && !cameraMoved) return false;
    this.#stale = false;
    const { camera } = this;
    const context = this.#context;
    clear(context, camera, RESOLUTION);
    context.save();
    context.fillStyle = COLOURS.night;
    context.fillRect(0, 0, camera.width + 2, camera.height + 2);
    const corner = camera.toScreen({ x: 0, y: 0 });
    context.transform(camera.scale, 0, 0, camera.scale, corner.x, corner.y);
    context.globalCompositeOperation = "destination-out";
    context.globalAlpha = MEMORY_BRIGHTNESS;
    context.drawImage(this.#memory.canvas, 0, 0, scene.width, scene.height);
    context.globalAlpha = 1;
    // One path, so that the blur is paid for once however many eyes there are.
    const seen = new Path2D();
    for (const outline of this.#outlines.values()) seen.addPath(outline);
    light(context, seen);
    context.restore();
    return true;
  }
}

/** The mask over what a player's tokens do not see. What they saw earlier stays dimly visible. */

import { type Point, type Scene, SQUARE, type Wall } from "../client/index.js";
import type { Camera } from "./camera.js";
import { doorCentre } from "./doors.js";
import { clear, COLOURS, type Context, newContext } from "./paint.js";
import { sightOutline } from "./sight.js";

const MEMORY_PIXELS = 1024;
const MEMORY_BRIGHTNESS = 0.3;
const DARK_BRIGHTNESS = 0.06;
/** A GM sees everything, but can tell what is lit. */
const GM_DARK_BRIGHTNESS = 0.5;
/** Light fades out over this distance past its edge, so that a wall shows. */
const SPILL = SQUARE / 4;
/** A blur costs more the wider it is. */
const MAX_SPILL_PIXELS = 12;
/** The mask is soft, so it needs only this many pixels for each of the table's. */
const RESOLUTION = 0.5;

/** An eye, or a light: both reach as far as their range and the walls allow. */
export interface Eye extends Point {
  range: number | null;
}

function light(context: Context, outline: Path2D): void {
  const spill = Math.min(context.getTransform().a * SPILL, MAX_SPILL_PIXELS);
  context.shadowColor = "#000";
  context.shadowBlur = spill < 1.5 ? 0 : spill * 1.5;
  context.fill(outline);
}

/** One path, so that the blur is paid for once however many outlines there are. */
function union(outlines: Map<string, Path2D>): Path2D {
  const all = new Path2D();
  for (const outline of outlines.values()) all.addPath(outline);
  return all;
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
  /** The ground that is lit, or within darkvision. It counts only in a dark scene. */
  #lit = new Map<string, Path2D>();
  #viewer: string | null = null;
  #stale = true;

  constructor(private readonly camera: Camera) {}

  /** Set who looks, from where, and by what light. For a GM, `viewer` is null. */
  look(scene: Scene, viewer: string | null, eyes: readonly Eye[], lights: readonly Eye[]): void {
    this.#forgetOtherMaps(scene, viewer);
    if (scene.walls !== this.#walls) for (const known of [this.#outlines, this.#lit]) known.clear();
    this.#stale ||= scene.walls !== this.#walls;
    this.#walls = scene.walls;
    this.#viewer = viewer;
    const before = this.#outlines;
    this.#outlines = this.#traceAll(scene, eyes, before);
    this.#lit = this.#traceAll(scene, lights, this.#lit);
    for (const [key, outline] of this.#outlines) if (!before.has(key)) light(this.#memory, outline);
  }

  #traceAll(scene: Scene, eyes: readonly Eye[], known: Map<string, Path2D>): Map<string, Path2D> {
    const outlines = new Map<string, Path2D>();
    for (const eye of eyes) {
      const key = [eye.x, eye.y, eye.range].join();
      outlines.set(key, known.get(key) ?? this.#trace(scene, eye));
    }
    this.#stale ||= outlines.size !== known.size;
    return outlines;
  }

  #forgetOtherMaps(
    { scene, width, height, picture, walls, dark }: Scene,
    viewer: string | null,
  ): void {
    const subject = [viewer, scene, width, height, picture, walls.length, dark].join();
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
    if (this.#viewer) {
      context.globalAlpha = scene.dark ? DARK_BRIGHTNESS : MEMORY_BRIGHTNESS;
      context.drawImage(this.#memory.canvas, 0, 0, scene.width, scene.height);
      if (scene.dark) context.clip(union(this.#outlines));
    } else {
      context.globalAlpha = GM_DARK_BRIGHTNESS;
      context.fillRect(0, 0, scene.width, scene.height);
    }
    context.globalAlpha = 1;
    light(context, union(scene.dark ? this.#lit : this.#outlines));
    context.restore();
    return true;
  }
}

/** The shade over the map: black where unexplored, dim where remembered, and blue where unlit. */

import { type Ground, type SceneMap, SQUARE } from "../client/index.js";
import type { Camera } from "./camera.js";
import { clear, newContext } from "./paint.js";

/** How much of the black is taken off remembered ground. */
const MEMORY = "rgb(0 0 0 / 0.4)";
const UNLIT_TINT = "rgb(26 44 84 / 0.56)";
/** The shade fades in over this distance past a ground's edge, so that a wall's face shows. */
const SPILL = SQUARE / 8;
/** A blur costs more the wider it is. */
const MAX_SPILL_PIXELS = 12;
/** The shade is soft, so it needs only this many pixels for each of the table's. */
const RESOLUTION = 0.5;

const paths = new WeakMap<Ground, Path2D>();

function pathOf(ground: Ground): Path2D {
  let path = paths.get(ground);
  if (path) return path;
  paths.set(ground, (path = new Path2D()));
  for (const loop of ground.outline())
    for (const [index, { x, y }] of loop.entries()) path[index ? "lineTo" : "moveTo"](x, y);
  return path;
}

export class Fog {
  readonly #context = newContext("fog");
  readonly element = this.#context.canvas;

  constructor(private readonly camera: Camera) {}

  draw({ scene, explored, inSight, lit }: SceneMap): void {
    this.element.hidden = !inSight;
    if (!inSight) return;
    const { camera } = this;
    const context = this.#context;
    clear(context, camera, RESOLUTION);
    context.save();
    // A tile is black where it is unexplored, so one that comes late looks just like this.
    context.fillStyle = "#000";
    context.fillRect(0, 0, camera.width + 2, camera.height + 2);
    const corner = camera.toScreen({ x: 0, y: 0 });
    context.transform(camera.scale, 0, 0, camera.scale, corner.x, corner.y);
    context.globalCompositeOperation = "destination-out";
    if (explored) this.#fill(explored, MEMORY);
    else {
      context.fillStyle = MEMORY;
      context.fillRect(0, 0, scene.width, scene.height);
    }
    this.#fill(inSight, "#000");
    if (lit) {
      context.globalCompositeOperation = "destination-over";
      context.fillStyle = UNLIT_TINT;
      context.fillRect(0, 0, scene.width, scene.height);
      context.globalCompositeOperation = "destination-out";
      this.#fill(lit, "#000");
    }
    context.restore();
  }

  /** Only a shadow can be blurred in every browser, so the shape itself is put out of view. */
  #fill(ground: Ground, colour: string): void {
    const context = this.#context;
    const scale = this.camera.scale * RESOLUTION;
    const aside = Math.ceil(ground.columns * ground.cell * scale) + 2 * this.element.width;
    context.save();
    context.translate(-aside / scale, 0);
    context.fillStyle = "#000";
    context.shadowOffsetX = aside;
    context.shadowColor = colour;
    context.shadowBlur = Math.min(scale * SPILL, MAX_SPILL_PIXELS);
    context.fill(pathOf(ground));
    context.restore();
  }
}

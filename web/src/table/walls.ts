/** The walls and doors. They lie over the fog, as a player is sent only those that they know. */

import type { SceneMap, Wall } from "../client/index.js";
import type { Camera } from "./camera.js";
import { clear, COLOURS, newContext, stroke } from "./paint.js";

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

export class Walls {
  readonly #context = newContext();
  readonly element = this.#context.canvas;

  constructor(private readonly camera: Camera) {}

  /** A picture has its own walls painted in, so over one they are drawn only if `outline`. */
  draw({ scene, inSight }: SceneMap, outline: boolean): void {
    const overPicture = !!scene.picture;
    const walls = overPicture && !outline ? scene.walls.filter((wall) => wall.door) : scene.walls;
    const ink = overPicture ? COLOURS.gold : inSight ? COLOURS.stone : COLOURS.ink;
    const { camera } = this;
    const context = this.#context;
    clear(context, camera);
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
      const shade = colour === COLOURS.ink ? ink : colour;
      stroke(
        context,
        shade,
        width * weight,
        dash.map((length) => length * width),
      );
    }
  }
}

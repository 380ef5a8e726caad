import { between } from "./geometry.js";
import type { Point } from "./model.js";
import type { Move, Room } from "./room.js";

/** Longer than a tick, so that a late update does not make a drag stutter. */
const REMOTE_TICKS = 1.6;
const MILLISECONDS = { appeared: 0, local: 0, settled: 160, returned: 520 };

export interface Glide {
  from: Point;
  to: Move;
  /** In the milliseconds of `performance.now()`. */
  start: number;
  duration: number;
}

/** Smooth positions to draw: others' drags glide between ticks, and returns ease back. */
export class Motion {
  readonly #glides = new Map<string, Glide>();
  #restsAt = 0;

  constructor(room: Room) {
    room.on("remove", (id) => this.#glides.delete(id));
    room.on("move", (to) => {
      const start = performance.now();
      const duration =
        to.cause === "remote" ? (REMOTE_TICKS * 1000) / room.tickHz : MILLISECONDS[to.cause];
      this.#glides.set(to.id, { from: this.position(to.id, start) ?? to, to, start, duration });
      this.#restsAt = Math.max(this.#restsAt, start + duration);
    });
    for (const id of room.entities.keys()) {
      const at = room.position(id);
      if (at)
        this.#glides.set(id, {
          from: at,
          to: { id, ...at, cause: "appeared" },
          start: 0,
          duration: 0,
        });
    }
  }

  position(id: string, now = performance.now()): Point | undefined {
    const glide = this.#glides.get(id);
    if (!glide) return undefined;
    const { from, to, start, duration } = glide;
    if (now >= start + duration) return { x: to.x, y: to.y };
    const t = Math.max(0, (now - start) / (duration || 1));
    return between(from, to, to.cause === "remote" ? t : t * t * (3 - 2 * t));
  }

  /** The glide that an entity is part way through, if any. */
  glide(id: string, now = performance.now()): Glide | undefined {
    const glide = this.#glides.get(id);
    return glide && now < glide.start + glide.duration ? glide : undefined;
  }

  /** Whether another frame is needed. */
  isMoving(now = performance.now()): boolean {
    return now < this.#restsAt;
  }
}

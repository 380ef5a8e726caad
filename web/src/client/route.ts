import { isWalkable, samePoint, stopAtWalls } from "./geometry.js";
import type { Point, Wall } from "./model.js";

/** Unsent steps kept. Only a long outage reaches it, and the lease is lost by then. */
const MAX_UNSENT = 512;

/**
 * Where a dragged entity has been, and how much of that the server knows.
 *
 * The pointer moves more often than positions are sent. The line between two samples could cut
 * a corner that the pointer went round, so a corner is sent as a step of its own.
 */
export class Route {
  #sent: Point[] = [];
  #unsent: Point[] = [];

  constructor(readonly start: Point) {}

  get end(): Point {
    return this.#unsent.at(-1) ?? this.#published;
  }

  get isSent(): boolean {
    return this.#unsent.length === 0;
  }

  get #published(): Point {
    return this.#sent.at(-1) ?? this.start;
  }

  walk(to: Point, walls: readonly Wall[]): void {
    const steps = stopAtWalls(walls, this.end, to);
    if (this.#unsent.length > MAX_UNSENT) this.#unsent.length -= steps.length;
    this.#unsent.push(...steps);
  }

  /** Go straight there, whatever is in the way. */
  jump(to: Point): void {
    this.#unsent = samePoint(to, this.#published) ? [] : [to];
  }

  /** The next position to publish: the furthest that can be walked to in one line. */
  next(walls: readonly Wall[]): Point | undefined {
    const furthest = this.#unsent.findLastIndex((step) => isWalkable(walls, this.#published, step));
    const step = this.#unsent.splice(0, Math.max(0, furthest) + 1).at(-1);
    if (step) this.#sent.push(step);
    return step;
  }

  /** The server got no further than `heard` before the link broke: send the rest again. */
  rewind(heard: Point): void {
    const kept = this.#sent.findLastIndex((step) => samePoint(step, heard)) + 1;
    this.#unsent = [...this.#sent.splice(kept), ...this.#unsent];
  }
}

import { Emitter } from "./emitter.js";
import { isWalkable, minus, plus, rounded, samePoint, stopFormationAtWalls } from "./geometry.js";
import { Lease, type LeaseOptions, type LeaseState } from "./lease.js";
import type { Cause, Point, Result } from "./model.js";

export interface DragOptions {
  /** For a GM: take entities from whoever holds them. */
  force?: boolean;
  /** If another viewer holds an entity, wait for it. */
  wait?: boolean;
  /** By default, true for a player and false for a GM, like the server's rule. */
  stopAtWalls?: boolean;
}

export interface Outcome {
  id: string;
  result: Result;
  /** Who has it, when the result is `held` and this viewer may know. */
  holder: string | null;
  /** Why the lease ended. Null if there never was one, or this client took the drag back. */
  cause: Cause | null;
  /** What the GM had to say, or "". */
  message: string;
}

export interface DragEvents {
  state: [id: string, state: LeaseState];
  /** Once for each entity. */
  end: [outcome: Outcome];
}

/** What a drag needs of its room. */
export interface DragHost extends LeaseOptions {
  position: (id: string) => Point | undefined;
  clamp: (point: Point) => Point;
  snap: (id: string, point: Point) => Point;
  begin: (lease: Lease) => void;
  /** These leases' positions changed. */
  moved: (leases: readonly Lease[], cause: "local" | "settled" | "returned") => void;
}

/** Entities that move in formation and are dropped as one. Any that is refused is left behind. */
export class Drag extends Emitter<DragEvents> {
  /** Every entity's outcome, once all have ended. It never rejects. */
  readonly done: Promise<Outcome[]>;
  readonly #leases: Lease[];
  readonly #host: DragHost;

  /** Use `room.drag`. */
  constructor(
    readonly ids: readonly string[],
    host: DragHost,
  ) {
    super();
    this.#host = host;
    const outcomes = new Map<string, Outcome>();
    let finish: (all: Outcome[]) => void;
    this.done = new Promise((resolve) => {
      finish = resolve;
      if (!ids.length) resolve([]);
    });
    const notify = (lease: Lease) => {
      host.notify(lease);
      const { id, state, result, cause, message } = lease;
      // Later, so that listeners added just after `room.drag` hear an instant refusal.
      queueMicrotask(() => {
        this.emit("state", id, state);
        if (!result) return;
        const outcome = {
          id,
          result,
          holder: result === "held" ? lease.holder : null,
          cause,
          message,
        };
        outcomes.set(id, outcome);
        this.emit("end", outcome);
        if (outcomes.size === ids.length) finish(ids.flatMap((each) => outcomes.get(each) ?? []));
      });
    };
    const options = { ...host, notify };
    this.#leases = ids.map((id) => new Lease(id, host.position(id) ?? { x: 0, y: 0 }, options));
    this.#leases.forEach(host.begin);
  }

  /** The entities that still follow `moveTo` and `moveBy`. */
  get steered(): string[] {
    return this.#steered.map((lease) => lease.id);
  }

  get #steered(): Lease[] {
    return this.#leases.filter((lease) => lease.isSteered);
  }

  state(id: string): LeaseState | undefined {
    return this.#leases.find((lease) => lease.id === id)?.state;
  }

  /** Head the first entity for this point. The others keep their places around it. */
  moveTo(x: number, y: number): void {
    const origin = this.#leases[0]?.origin;
    if (origin) this.#steer((lease) => lease.origin, x - origin.x, y - origin.y);
  }

  /** Move each entity on from where it is now. */
  moveBy(dx: number, dy: number): void {
    this.#steer((lease) => this.#host.position(lease.id) ?? lease.origin, dx, dy);
  }

  #steer(base: (lease: Lease) => Point, dx: number, dy: number): void {
    if (!Number.isFinite(dx + dy)) throw new RangeError("a position must be finite");
    const leases = this.#steered;
    const [leader] = leases;
    if (!leader) return;
    const members = leases.map((lease) => ({ lease, offset: minus(base(lease), base(leader)) }));
    // Whatever stops one stops all, be it the scene's edge or a wall, so that they stay together.
    let target = rounded(plus(base(leader), { x: dx, y: dy }));
    const offsets = members.map(({ offset }) => offset);
    for (const offset of offsets) target = minus(this.#host.clamp(plus(target, offset)), offset);
    const steps =
      leases.length > 1
        ? stopFormationAtWalls(this.#host.walls(), offsets, leader.route.end, target)
        : [target];
    for (const { lease, offset } of members) {
      for (const step of steps) lease.moveTo(plus(step, offset));
      lease.wasMoved ||= !samePoint(lease.route.end, lease.origin);
    }
    this.#host.moved(leases, "local");
  }

  /** Let go of all as one step. With `snap`, each settles on the grid unless a wall is in the way. */
  drop(options: { snap?: boolean } = {}): Promise<Outcome[]> {
    const leases = this.#steered;
    for (const lease of leases) {
      const { end } = lease.route;
      const cell = this.#host.clamp(this.#host.snap(lease.id, end));
      if (options.snap && isWalkable(this.#host.walls(), end, cell)) lease.moveTo(cell);
      lease.drop(leases);
    }
    this.#host.moved(leases, "settled");
    return this.done;
  }

  /** Put everything back. It also withdraws a move that waits for the GM. */
  cancel(): Promise<Outcome[]> {
    for (const lease of this.#leases) lease.cancel();
    this.#host.moved(this.#leases, "returned");
    return this.done;
  }
}

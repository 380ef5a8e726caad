/**
 * One entity's part in a drag.
 *
 *   asking -> held -> saving -> ended
 *     |  ^              |         ^
 *     v  |              +> review +
 *   waiting
 *
 * Any state can end. Time passes only as ticks are heard: there is no timer here.
 */

import type { Answer, Revoked, Verb } from "./codec.js";
import { samePoint } from "./geometry.js";
import type { Cause, Entity, Point, Result, Wall } from "./model.js";
import { Route } from "./route.js";

export type LeaseState = "asking" | "waiting" | "held" | "saving" | "review" | "ended";

export interface LeaseOptions {
  force: boolean;
  wait: boolean;
  /** The walls that stop it. */
  walls: () => readonly Wall[];
  send: (lease: Lease, verb: "request" | "renew") => void;
  /** The state changed. */
  notify: (lease: Lease) => void;
}

/** What a lease reads from its room on each tick. */
interface RoomState {
  tick: number;
  leaseTicks: number;
  viewer: string;
}

export class Lease {
  state: LeaseState = "asking";
  result: Result | null = null;
  cause: Cause | null = null;
  message = "";
  /** Who had it, after a refusal as `held`. */
  holder: string | null = null;
  /** Where it is committed. Unknown if this viewer's lease began on another page. */
  anchor: Point | null = null;
  /** Where the server left it, when the lease ended in a way that says so. */
  restingPlace: Point | null = null;
  route: Route;
  /** Granted at least once, so a LeaseRevoked for the entity is about this lease. */
  granted = false;
  /** This client moved it, or it was dropped already. If not, any move is another window's. */
  wasMoved = false;
  /** The leases that one Release must cover, with this one among them. */
  group: readonly Lease[] = [this];

  #intent: "drag" | "drop" | "cancel" = "drag";
  #target: Point | null = null;
  #expiresAtTick = 0;
  #renewing = false;
  #released = false;
  #waited = false;
  #revoked: Revoked | null = null;

  constructor(
    readonly id: string,
    readonly origin: Point,
    readonly options: LeaseOptions,
  ) {
    this.route = new Route(origin);
  }

  /** Where to show it ahead of the server, or null to show what the server does. */
  get position(): Point | null {
    if (this.state === "ended" || (this.#waited && !this.granted)) return null;
    return this.#intent === "cancel" ? (this.anchor ?? this.origin) : this.route.end;
  }

  get isSteered(): boolean {
    return this.#intent === "drag" && this.state !== "ended";
  }

  moveTo(target: Point): void {
    this.#target = target;
    this.route.walk(target, this.options.walls());
  }

  drop(group: readonly Lease[]): void {
    this.group = group;
    this.#intent = "drop";
    if (this.state === "waiting") this.end("cancelled");
  }

  cancel(): void {
    if (this.state === "saving" || this.state === "ended") return;
    this.#intent = "cancel";
    this.group = [this];
    if (this.state === "waiting") this.end("cancelled");
    else if (this.state === "review") this.ask();
    else if (this.state === "held" && this.anchor) this.route.jump(this.anchor);
  }

  ask(): void {
    this.#enter("asking");
    this.options.send(this, "request");
  }

  /** It was let go, and the server has its last position. */
  get isReadyToRelease(): boolean {
    return this.state === "held" && this.#intent !== "drag" && this.route.isSent;
  }

  /** It must not be saved where it lies, but only the server knows the anchor to go back to. */
  get needsReturning(): boolean {
    return !this.anchor && (this.#intent === "cancel" || !this.wasMoved);
  }

  /** A Release that covers it has been sent. */
  markReleased(): void {
    if (this.needsReturning) this.#intent = "cancel";
    this.#released = true;
    this.#enter("saving");
  }

  /** `fresh` is false if this viewer held the entity already, so a grant is not at the anchor. */
  hearAnswer(verb: Verb, answer: Answer, fresh: boolean): void {
    if (this.state === "ended") return;
    if (verb === "request") this.#hearRequestAnswer(answer, fresh);
    else if (verb === "release") this.#hearReleaseAnswer(answer);
    else {
      this.#renewing = false;
      if (answer.granted) this.#expiresAtTick = answer.expiresAtTick;
      else if (this.state === "held") this.end(answer.rejection, null, "unknown");
    }
  }

  #hearRequestAnswer(answer: Answer, fresh: boolean): void {
    this.#expiresAtTick = answer.expiresAtTick;
    if (!answer.granted) {
      this.holder = answer.holder;
      const waits = answer.rejection === "held" && this.options.wait && !this.granted;
      if (waits && this.#intent === "drag") {
        this.#waited = true;
        this.#enter("waiting");
      } else this.end(answer.rejection);
      return;
    }
    if (fresh) this.anchor = answer.position;
    if (this.granted && !fresh) this.route.rewind(answer.position);
    else if (this.granted || !samePoint(answer.position, this.route.start)) {
      this.route = new Route(answer.position);
      if (this.#target) this.moveTo(this.#target);
    }
    if (this.#intent === "cancel" && this.anchor) this.route.jump(this.anchor);
    this.granted = true;
    this.#renewing = false;
    this.#enter("held");
  }

  #hearReleaseAnswer({ granted, finalised, position, rejection }: Answer): void {
    const endedFirst = rejection === "not-holder" || rejection === "unknown-entity";
    if (granted) this.#enter("review");
    else if (finalised) this.#finish(position, "saved");
    else if (this.#revoked) this.#return(this.#revoked, endedFirst ? undefined : rejection);
    else this.end(rejection, null, "unknown");
  }

  hearRevoked(revoked: Revoked): void {
    if (revoked.reason === "saved") {
      this.message = revoked.message;
      this.#finish(revoked.position, revoked.cause);
    }
    // The answer to the Release follows, and may know better: Blocked, say.
    else if (this.state === "saving") this.#revoked = revoked;
    else this.#return(revoked);
  }

  #return({ reason, anchor, cause, message }: Revoked, result: Result = reason): void {
    this.message = message;
    if (this.#intent === "cancel") this.end("cancelled", anchor);
    else this.end(result, anchor, cause);
  }

  /** `entity` is how it now looks, and `changed` whether this tick altered it or paused the room. */
  hearTick(
    { tick, leaseTicks, viewer }: RoomState,
    entity: Entity | undefined,
    changed: boolean,
  ): void {
    const ticksLeft = this.#expiresAtTick - tick;
    if (this.state === "waiting") {
      // The server decides again, so a waiter that has lost its right is refused. An entity with
      // an alias can be let go with no change to show for it, so the deadline counts too.
      if (!entity || changed || ticksLeft <= 0) this.ask();
    } else if (this.state === "review") {
      // After a reconnect, the verdict's LeaseRevoked goes to the old connection.
      // An approved move leaves review at once, but stays held until it is on disk.
      if (!entity || (changed && entity.holder !== viewer)) this.#judgeBy(entity, "forced");
    } else if (this.state === "held") {
      if (ticksLeft <= 0) this.end("expired", this.anchor, "expired");
      else if (ticksLeft <= leaseTicks / 2 && !this.#renewing) {
        this.#renewing = true;
        this.options.send(this, "renew");
      }
    }
  }

  /** Carry on from the first snapshot of a new connection. `late` is after a whole lease's time. */
  resume(entity: Entity | undefined, viewer: string, late: boolean): void {
    if (!this.granted) {
      if (late && !this.#waited) this.end("offline");
      else this.ask();
    } else if (entity?.holder !== viewer) {
      if (this.#released) this.#judgeBy(entity, "offline");
      else this.end("offline", null, "unknown");
    } else if (entity.inReview && this.#intent === "drop") this.#enter("review");
    else this.ask();
  }

  /** The verdict on a drop was not heard, so read it from where the entity is. */
  #judgeBy(entity: Entity | undefined, otherwise: Result): void {
    if (entity && samePoint(entity, this.route.end)) this.#finish(this.route.end, "unknown");
    else this.end(otherwise, null, "unknown");
  }

  #finish(position: Point, cause: Cause): void {
    // A withdrawal can cross an approval that stopped the move at its very start.
    const isRuling = cause === "approved" || cause === "stopped-short";
    const wentBack = this.#intent === "cancel" && samePoint(position, this.anchor ?? position);
    if (wentBack && !isRuling) this.end("cancelled", position);
    else if (this.#wasCutShort(position, cause)) this.end("saved", position, "unseen-wall");
    else this.end("saved", position, cause);
  }

  /** Unless the GM stopped it, only an unseen wall leaves a saved move short of its drop. */
  #wasCutShort(position: Point, cause: Cause): boolean {
    const isDropped = this.#intent === "drop" && this.wasMoved;
    return isDropped && cause !== "stopped-short" && !samePoint(position, this.route.end);
  }

  end(result: Result, restingPlace: Point | null = null, cause: Cause | null = null): void {
    if (this.state === "ended") return;
    this.result = result;
    this.cause = cause;
    this.restingPlace = restingPlace;
    this.#enter("ended");
  }

  #enter(state: LeaseState): void {
    if (state === this.state) return;
    this.state = state;
    this.options.notify(this);
  }
}

import { type Answer, encodeCommand, encodePositions, type Revoked, type Verb } from "./codec.js";
import { newId, uuidText } from "./ids.js";
import type { Lease } from "./lease.js";
import type { Entity } from "./model.js";

/** A connection's leases: routes the server's answers to them, and paces what they publish. */
export class Leases {
  /** Oldest first. An entity has two when it is grabbed again while its drop is being saved. */
  readonly #byEntity = new Map<string, Lease[]>();
  readonly #unanswered = new Map<string, { leases: readonly Lease[]; verb: Verb }>();
  /** Whether we hold an entity, where an answer since the last tick says so ahead of the mirror. */
  readonly #holding = new Map<string, boolean>();
  #commands = 0n;
  #publishedThisTick = false;

  constructor(private readonly transmit: (bytes: Uint8Array) => void) {}

  all(): Lease[] {
    return [...this.#byEntity.values()].flat();
  }

  of(id: string): readonly Lease[] {
    return this.#byEntity.get(id) ?? [];
  }

  /** Ask for the lease. It replaces an earlier one on the entity, unless that is being saved. */
  begin(lease: Lease, entity: Entity): void {
    const earlier = this.of(lease.id).at(-1);
    if (earlier && !earlier.isSteered) this.#finishNow(earlier);
    this.#byEntity.set(lease.id, [...this.of(lease.id), lease]);
    lease.anchor = earlier?.anchor ?? null;
    lease.wasMoved = earlier?.wasMoved ?? entity.inReview;
    // Nothing of a grab is published before its grant, so the new one inherits the whole way.
    if (earlier && !earlier.granted && earlier.position === earlier.route.end)
      lease.route = earlier.route;
    if (earlier && earlier.state !== "saving") this.#supersede(earlier);
    lease.ask();
  }

  /** Picking up one of a group under review withdraws the group's move, so the rest go back. */
  #supersede(lease: Lease): void {
    lease.end("superseded");
    for (const other of lease.group) if (other.state === "review") other.cancel();
  }

  /** A drop that is waiting for the next tick must not be lost to a fast second grab. */
  #finishNow(lease: Lease): void {
    const held = lease.group.filter(({ state }) => state === "held");
    while (held.some(({ route }) => !route.isSent)) this.#publish(held);
    this.#releaseIfDone(lease);
  }

  /** Send one Release for the lease's group, once the server has the last position of each. */
  #releaseIfDone(lease: Lease): void {
    const members = lease.group.filter(({ state }) => state !== "ended");
    if (!lease.isReadyToRelease || !members.every((each) => each.isReadyToRelease)) return;
    const isBroken = lease.group.some(({ state, granted }) => granted && state === "ended");
    const together = members.filter((each) => each !== lease).map(({ id }) => id);
    // A Release that names an entity which is not held puts all the rest back at their anchors.
    if (isBroken || members.some((each) => each.needsReturning)) together.push(newId());
    this.send(lease, "release", members, together);
    for (const each of members) each.markReleased();
  }

  forget(lease: Lease): void {
    const rest = this.of(lease.id).filter((other) => other !== lease);
    if (rest.length) this.#byEntity.set(lease.id, rest);
    else this.#byEntity.delete(lease.id);
  }

  /** The answer goes to each of `leases`. */
  send(lease: Lease, verb: Verb, leases = [lease], together: string[] = []): void {
    const correlation = uuidText(++this.#commands);
    this.#unanswered.set(correlation, { leases, verb });
    const force = verb === "request" && lease.options.force && !lease.granted;
    this.transmit(encodeCommand({ verb, entity: lease.id, correlation, force, together }));
  }

  /** `mirrorHolds` is whether the last tick showed this viewer holding the entity. */
  hearAnswer(answer: Answer, mirrorHolds: boolean): void {
    const asked = this.#unanswered.get(answer.correlation);
    if (!asked) return;
    this.#unanswered.delete(answer.correlation);
    for (const lease of asked.leases) {
      if (lease.id === answer.entity) this.#hearOwnAnswer(lease, asked.verb, answer, mirrorHolds);
      else lease.hearAnswer(asked.verb, answer, false);
    }
    for (const lease of asked.leases)
      if (lease.state === "review" && this.of(lease.id).at(-1) !== lease) this.#supersede(lease);
  }

  #hearOwnAnswer(lease: Lease, verb: Verb, answer: Answer, mirrorHolds: boolean): void {
    const fresh = !(this.#holding.get(lease.id) ?? mirrorHolds);
    if (answer.granted || answer.finalised) this.#holding.set(lease.id, answer.granted);
    const later = this.of(lease.id).at(-1);
    const anchors = answer.finalised || (verb === "request" && answer.granted && fresh);
    if (later && later !== lease && anchors) later.anchor = answer.position;
    // A withdrawal crossed the GM's verdict, and won a new lease that nobody wants.
    if (!later && anchors && answer.granted) this.send(lease, "release");
    lease.hearAnswer(verb, answer, fresh);
  }

  hearRevoked(revoked: Revoked): void {
    this.#holding.set(revoked.entity, false);
    this.of(revoked.entity)
      .find((lease) => lease.granted)
      ?.hearRevoked(revoked);
  }

  startTick(): void {
    this.#publishedThisTick = false;
    this.#holding.clear();
  }

  /** Carry on over a new connection. Answers to what was sent on the lost one will never come. */
  resume(entities: ReadonlyMap<string, Entity>, viewer: string, late: boolean): void {
    this.#unanswered.clear();
    for (const lease of this.all()) {
      const entity = entities.get(lease.id);
      const later = this.of(lease.id).at(-1);
      if (later && later !== lease && entity?.holder === viewer) {
        // Either grab could be the one that holds it, so the anchor is in doubt.
        later.anchor = null;
        lease.end("superseded");
      } else lease.resume(entity, viewer, late);
    }
  }

  /** Publish, unless that was done since the last tick heard, then release what was let go. */
  flush(): void {
    const held = this.all().filter((lease) => lease.state === "held");
    if (!this.#publishedThisTick) this.#publish(held);
    for (const lease of held) this.#releaseIfDone(lease);
  }

  #publish(leases: readonly Lease[]): void {
    const rows = leases.flatMap(({ id, route, options }) => {
      const step = route.next(options.walls());
      return step ? [{ id, ...step }] : [];
    });
    if (!rows.length) return;
    this.#publishedThisTick = true;
    this.transmit(encodePositions(rows));
  }
}

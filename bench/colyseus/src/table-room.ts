// One room: leases, sight and walkability by the rules of docs/protocol.md.
import { type Client, Room, ServerError, validate } from "@colyseus/core";
import { StateView } from "@colyseus/schema";
import { z } from "zod";
import { type Identity, verify } from "./auth.js";
import type { EntitySpec, RoomDocument } from "./document.js";
import { type Answer, Entity, Status, TableState, Verb } from "./state.js";
import type { Move, Store } from "./store.js";
import { MOVE, SIGHT, WallGrid } from "./walls.js";

const LEASE_TICKS = 40;
const MAX_TRAIL_POINTS = 4096;

const Command = z.tuple([z.string(), z.literal(Object.values(Verb))]);
const Position = z.tuple([z.string(), z.int(), z.int()]);

interface Piece {
  /** Holds the committed position. */
  spec: EntitySpec;
  /** Holds the shown position. */
  entity: Entity;
  index: number;
  lease: Lease | null;
}

interface Seat {
  client: Client;
  view: StateView;
  viewer: string;
  gm: boolean;
  eyes: Piece[];
  /** Whether each piece is in the view; cheaper to ask than the view itself. */
  seen: Uint8Array;
}

interface Lease {
  seat: Seat;
  expiresAtTick: number;
  /** x, y, x, y... from the anchor. */
  trail: number[];
  saving: Promise<Answer> | null;
}

const refusal = (status: number): Answer => [status, 0, 0, 0];

export class TableRoom extends Room<{ state: TableState }> {
  static store: Store;

  state = new TableState();
  patchRate = 50;
  autoDispose = false;
  maxMessagesPerSecond = 1000;

  private width = 0;
  private height = 0;
  private fog = true;
  private walls!: WallGrid;
  private tick = 0;
  private seq = 0;
  private readonly pieces = new Map<string, Piece>();
  private readonly seats = new Map<Client, Seat>();
  private readonly leased = new Set<Piece>();
  // Sight is worked out again only for what moved, and for those whose eye moved.
  private readonly moved = new Set<Piece>();
  private readonly movedEyes = new Set<Seat>();

  messages = {
    lease: validate(Command, (client, [id, verb]) => this.command(client, id, verb)),
    move: validate(Position, (client, [id, x, y]) => this.publish(client, id, x, y)),
  };

  static onAuth(token: string): Promise<Identity> {
    return Promise.resolve(verify(token));
  }

  onCreate({ id, document }: { id: string; document: RoomDocument }): void {
    this.roomId = id;
    ({ width: this.width, height: this.height, fog: this.fog } = document);
    this.walls = new WallGrid(this.width, this.height, document.walls);
    document.entities.forEach((spec, index) => {
      const { x, y, name, size } = spec;
      const entity = new Entity({ x, y, holder: "", expiresAtTick: 0, name, size });
      this.state.entities.set(spec.id, entity);
      this.pieces.set(spec.id, { spec, entity, index, lease: null });
    });
  }

  onJoin(client: Client, _options: unknown, { sub: viewer, role, room }: Identity): void {
    if (role !== "admin" && room !== this.roomId) throw new ServerError(403, "another room");
    const view = (client.view = new StateView());
    const eyes = [...this.pieces.values()].filter(({ spec }) => spec.owners.includes(viewer));
    const seen = new Uint8Array(this.pieces.size);
    const seat = { client, view, viewer, gm: role !== "player", eyes, seen };
    this.seats.set(client, seat);
    for (const piece of this.pieces.values()) this.look(seat, piece);
  }

  onLeave(client: Client): void {
    this.seats.delete(client);
  }

  // The tick rides on the patch timer, which saves each room a second timer.
  onBeforePatch(): void {
    this.tick++;
    for (const piece of this.leased) {
      const lease = piece.lease!;
      if (!lease.saving && lease.expiresAtTick <= this.tick) this.revoke(piece, "expired");
    }
    if (!this.moved.size) return;
    for (const seat of this.seats.values()) {
      const pieces = this.movedEyes.has(seat) ? this.pieces.values() : this.moved;
      for (const piece of pieces) this.look(seat, piece);
    }
    this.moved.clear();
    if (this.movedEyes.size) this.movedEyes.clear();
  }

  private look(seat: Seat, piece: Piece): void {
    const seen = this.sees(seat, piece) ? 1 : 0;
    if (seen === seat.seen[piece.index]) return;
    seat.seen[piece.index] = seen;
    if (seen) seat.view.add(piece.entity);
    else seat.view.remove(piece.entity);
  }

  private sees(seat: Seat, piece: Piece): boolean {
    if (seat.gm || seat.eyes.includes(piece)) return true;
    if (piece.spec.hidden) return false;
    if (!this.fog || piece.lease?.seat === seat) return true;
    const { x, y } = piece.entity;
    for (const { spec: eye } of seat.eyes) {
      const range = eye.sight ?? Infinity;
      const near = range > 0 && (x - eye.x) ** 2 + (y - eye.y) ** 2 <= range * range;
      if (near && !this.walls.blocks(SIGHT, eye.x, eye.y, x, y)) return true;
    }
    return false;
  }

  private command(client: Client, id: string, verb: number): Answer | Promise<Answer> {
    const seat = this.seats.get(client)!;
    const piece = this.pieces.get(id);
    if (!piece || !seat.seen[piece.index]) return refusal(Status.UnknownEntity);
    const lease = piece.lease?.seat === seat ? piece.lease : null;
    if (lease?.saving) return lease.saving.then(() => this.command(client, id, verb));
    if (verb === Verb.Request) return this.request(seat, piece);
    if (!lease) return refusal(Status.NotHolder);
    return verb === Verb.Renew ? this.extend(piece, lease) : this.release(piece, lease);
  }

  private request(seat: Seat, piece: Piece): Answer {
    const { spec, entity, lease } = piece;
    if (spec.locked) return refusal(Status.Locked);
    if (!seat.gm && !spec.shared && !seat.eyes.includes(piece)) return refusal(Status.Forbidden);
    if (lease && (lease.saving || lease.seat.viewer !== seat.viewer)) {
      return [Status.Held, lease.expiresAtTick, 0, 0];
    }
    if (lease && lease.seat !== seat) lease.seat.client.send("revoked", [spec.id, "forced"]);
    const trail = lease?.trail ?? [spec.x, spec.y];
    piece.lease = { seat, expiresAtTick: 0, trail, saving: null };
    this.leased.add(piece);
    entity.holder = seat.viewer;
    entity.expiresAtTick = this.tick + LEASE_TICKS;
    return this.extend(piece, piece.lease);
  }

  private extend({ entity }: Piece, lease: Lease): Answer {
    lease.expiresAtTick = this.tick + LEASE_TICKS;
    return [Status.Granted, lease.expiresAtTick, entity.x, entity.y];
  }

  private publish(client: Client, id: string, rawX: number, rawY: number): void {
    const piece = this.pieces.get(id);
    const lease = piece?.lease;
    if (!piece || lease?.seat.client !== client) return;
    if (lease.saving) return void lease.saving.then(() => this.publish(client, id, rawX, rawY));
    const x = (piece.entity.x = Math.max(0, Math.min(this.width, rawX)));
    const y = (piece.entity.y = Math.max(0, Math.min(this.height, rawY)));
    if (lease.trail.length > 2 * MAX_TRAIL_POINTS) lease.trail.length -= 2;
    lease.trail.push(x, y);
    this.moved.add(piece);
  }

  private release(piece: Piece, lease: Lease): Answer | Promise<Answer> {
    const { spec } = piece;
    const { x, y } = piece.entity;
    const finalise = (): Answer => {
      [spec.x, spec.y] = [x, y];
      this.free(piece);
      for (const seat of this.seats.values()) {
        if (seat.eyes.includes(piece)) this.movedEyes.add(seat);
      }
      return [Status.Finalised, 0, x, y];
    };
    if (x === spec.x && y === spec.y) return finalise();
    if (!lease.seat.gm && !this.walkable(lease.trail)) {
      this.revoke(piece, "forced");
      return refusal(Status.Blocked);
    }
    const move: Move = [spec.id, lease.seat.viewer, spec.x, spec.y, x, y];
    const stored = TableRoom.store.run({ kind: "move", room: this.roomId, seq: ++this.seq, move });
    return (lease.saving = stored.then(finalise));
  }

  private walkable(trail: number[]): boolean {
    const blocked = (from: number, to: number) =>
      this.walls.blocks(MOVE, trail[from], trail[from + 1], trail[to], trail[to + 1]);
    if (!blocked(0, trail.length - 2)) return true;
    for (let i = 2; i < trail.length; i += 2) if (blocked(i - 2, i)) return false;
    return true;
  }

  private revoke(piece: Piece, reason: string): void {
    const { client } = piece.lease!.seat;
    if (this.seats.has(client)) client.send("revoked", [piece.spec.id, reason]);
    piece.entity.x = piece.spec.x;
    piece.entity.y = piece.spec.y;
    this.free(piece);
  }

  private free(piece: Piece): void {
    piece.lease = null;
    piece.entity.holder = "";
    this.leased.delete(piece);
    this.moved.add(piece);
  }
}

/** The wire's FlatBuffers, to and from plain objects. */

import { Builder, ByteBuffer } from "flatbuffers";
import { DoorState } from "../generated/door-state.js";
import type { EntityState } from "../generated/entity-state.js";
import { LeaseCommand } from "../generated/lease-command.js";
import { LeaseEndCause } from "../generated/lease-end-cause.js";
import { LeaseEndReason } from "../generated/lease-end-reason.js";
import { LeasePositionsUpdate } from "../generated/lease-positions-update.js";
import { LeaseRejection } from "../generated/lease-rejection.js";
import { LeaseResponse } from "../generated/lease-response.js";
import { LeaseRevoked } from "../generated/lease-revoked.js";
import { LeaseVerb } from "../generated/lease-verb.js";
import { Uuid } from "../generated/uuid.js";
import { WorldDelta } from "../generated/world-delta.js";
import { WorldSnapshot } from "../generated/world-snapshot.js";
import { uuidText } from "./ids.js";
import { type Cause, type Door, type Entity, type Point, type Rejection, SQUARE } from "./model.js";

const PROTOCOL_VERSION = 1;

const VERBS = { request: LeaseVerb.Request, renew: LeaseVerb.Renew, release: LeaseVerb.Release };
const REJECTIONS: Partial<Record<number, Rejection>> = {
  [LeaseRejection.Held]: "held",
  [LeaseRejection.NotReady]: "not-ready",
  [LeaseRejection.UnknownEntity]: "unknown-entity",
  [LeaseRejection.NotHolder]: "not-holder",
  [LeaseRejection.Forbidden]: "forbidden",
  [LeaseRejection.Paused]: "paused",
  [LeaseRejection.Locked]: "locked",
  [LeaseRejection.Blocked]: "blocked",
  [LeaseRejection.TooMany]: "too-many",
  [LeaseRejection.NotSaved]: "not-saved",
  [LeaseRejection.NotYourTurn]: "not-your-turn",
};
const CAUSES: Partial<Record<number, Cause>> = {
  [LeaseEndCause.Expired]: "expired",
  [LeaseEndCause.Saved]: "saved",
  [LeaseEndCause.Approved]: "approved",
  [LeaseEndCause.StoppedShort]: "stopped-short",
  [LeaseEndCause.Overridden]: "overridden",
  [LeaseEndCause.Refused]: "refused",
  [LeaseEndCause.Paused]: "paused",
  [LeaseEndCause.Turn]: "turn",
  [LeaseEndCause.OtherConnection]: "other-connection",
  [LeaseEndCause.EntityMoved]: "entity-moved",
  [LeaseEndCause.EntityEdited]: "entity-edited",
  [LeaseEndCause.EntityGone]: "entity-gone",
  [LeaseEndCause.Scene]: "scene",
  [LeaseEndCause.ReviewOff]: "review-off",
  [LeaseEndCause.AccessRevoked]: "access-revoked",
  [LeaseEndCause.Blocked]: "blocked",
  [LeaseEndCause.NotSaved]: "not-saved",
  [LeaseEndCause.Group]: "group",
  [LeaseEndCause.Shutdown]: "shutdown",
};
const END_REASONS: Partial<Record<number, Revoked["reason"]>> = {
  [LeaseEndReason.Finalised]: "saved",
  [LeaseEndReason.Expired]: "expired",
};
const DOORS: Partial<Record<number, Door>> = {
  [DoorState.Open]: "open",
  [DoorState.Closed]: "closed",
  [DoorState.Locked]: "locked",
};

export type Verb = keyof typeof VERBS;

export interface Command {
  verb: Verb;
  entity: string;
  correlation: string;
  force?: boolean;
  /** With a release: further leases to drop in the same step. */
  together?: readonly string[];
}

export interface Row extends Point {
  id: string;
}

export interface DoorChange {
  wall: number;
  door: Door | null;
}

export interface Snapshot {
  kind: "snapshot";
  tick: number;
  entities: Entity[];
  viewer: string;
  gm: boolean;
  tickHz: number;
  leaseTicks: number;
  paused: boolean;
  width: number;
  height: number;
  scene: string;
}

export interface Delta {
  kind: "delta";
  tick: number;
  upserts: Entity[];
  removed: string[];
  paused: boolean;
  sceneChanged: boolean;
  doors: DoorChange[];
}

export interface Positions {
  kind: "positions";
  tick: number;
  rows: Row[];
}

export interface Answer {
  kind: "answer";
  correlation: string;
  entity: string;
  granted: boolean;
  finalised: boolean;
  pinned: boolean;
  rejection: Rejection;
  expiresAtTick: number;
  holder: string | null;
  position: Point;
}

export interface Revoked {
  kind: "revoked";
  entity: string;
  reason: "saved" | "expired" | "forced";
  anchor: Point;
  cause: Cause;
  message: string;
  /** Where it was stored, if the reason is `saved`. */
  position: Point;
}

export type Message = Snapshot | Delta | Positions | Answer | Revoked;

function readUuid(uuid: Uuid | null): string {
  return uuid ? uuidText((uuid.hi() << 64n) | uuid.lo()) : "";
}

export function writeUuid(builder: Builder, text: string): number {
  const value = BigInt("0x" + text.replaceAll("-", ""));
  return Uuid.createUuid(builder, value >> 64n, BigInt.asUintN(64, value));
}

function writeUuids(builder: Builder, ids: readonly string[]): number {
  builder.startVector(Uuid.sizeOf(), ids.length, 8);
  for (const id of ids.toReversed()) writeUuid(builder, id);
  return builder.endVector();
}

function readVector<Item>(length: number, read: (index: number) => Item | null): Item[] {
  return Array.from({ length }, (_, index) => read(index)).filter((item) => item !== null);
}

function readEntity(state: EntityState): Entity {
  return {
    id: readUuid(state.id()),
    x: state.rawX(),
    y: state.rawY(),
    name: state.name() ?? "",
    size: state.size() || SQUARE,
    sight: state.sight() < 0 ? null : state.sight(),
    owners: readVector(state.ownersLength(), (i) => state.owners(i)).map(readUuid),
    shared: state.shared(),
    hidden: state.hidden(),
    locked: state.locked(),
    holder: readUuid(state.holder()) || null,
    holderName: state.holderName() ?? "",
    inReview: state.inReview(),
    returned: state.returned(),
    data: JSON.parse(state.data() ?? "null"),
    outOfTurn: state.outOfTurn(),
    observed: state.observed(),
    light: state.light(),
    darkvision: state.darkvision(),
    observers: readVector(state.observersLength(), (i) => state.observers(i)).map(readUuid),
    visibleTo: readVector(state.visibleToLength(), (i) => state.visibleTo(i)).map(readUuid),
    alias: state.alias(),
    ownerData: JSON.parse(state.ownerData() ?? "null"),
    gmData: JSON.parse(state.gmData() ?? "null"),
  };
}

const READERS: Partial<Record<string, (buffer: ByteBuffer) => Message>> = {
  DVS1(buffer) {
    const table = WorldSnapshot.getRootAsWorldSnapshot(buffer);
    return {
      kind: "snapshot",
      tick: Number(table.transformTick()),
      entities: readVector(table.entitiesLength(), (i) => table.entities(i)).map(readEntity),
      viewer: readUuid(table.viewer()),
      gm: table.gm(),
      tickHz: table.tickHz(),
      leaseTicks: table.leaseTicks(),
      paused: table.paused(),
      width: table.width(),
      height: table.height(),
      scene: table.scene() ?? "main",
    };
  },
  DVD1(buffer) {
    const table = WorldDelta.getRootAsWorldDelta(buffer);
    const doors = readVector(table.doorsLength(), (i) => table.doors(i));
    return {
      kind: "delta",
      tick: Number(table.transformTick()),
      upserts: readVector(table.upsertsLength(), (i) => table.upserts(i)).map(readEntity),
      removed: readVector(table.removedLength(), (i) => table.removed(i)).map(readUuid),
      paused: table.paused(),
      sceneChanged: table.sceneChanged(),
      doors: doors.map((change) => ({ wall: change.wall(), door: DOORS[change.state()] ?? null })),
    };
  },
  DVLP(buffer) {
    const table = LeasePositionsUpdate.getRootAsLeasePositionsUpdate(buffer);
    const rows = readVector(table.entitiesLength(), (i) => ({
      id: readUuid(table.entities(i)),
      x: table.rawX(i) ?? 0,
      y: table.rawY(i) ?? 0,
    }));
    return { kind: "positions", tick: Number(table.tick()), rows };
  },
  DVLR(buffer) {
    const table = LeaseResponse.getRootAsLeaseResponse(buffer);
    return {
      kind: "answer",
      correlation: readUuid(table.correlation()),
      entity: readUuid(table.entity()),
      granted: table.granted(),
      finalised: table.finalised(),
      pinned: table.pinned(),
      rejection: REJECTIONS[table.rejection()] ?? "refused",
      expiresAtTick: Number(table.expiresAtTick()),
      holder: readUuid(table.holder()) || null,
      position: { x: table.rawX(), y: table.rawY() },
    };
  },
  DVLX(buffer) {
    const table = LeaseRevoked.getRootAsLeaseRevoked(buffer);
    return {
      kind: "revoked",
      entity: readUuid(table.entity()),
      reason: END_REASONS[table.reason()] ?? "forced",
      anchor: { x: table.staleAnchorRawX(), y: table.staleAnchorRawY() },
      cause: CAUSES[table.cause()] ?? "unknown",
      message: table.message() ?? "",
      position: { x: table.rawX(), y: table.rawY() },
    };
  },
};

/** Read a server's message. Returns null for a kind that is newer than this client. */
export function decodeMessage(bytes: Uint8Array): Message | null {
  const buffer = new ByteBuffer(bytes);
  return READERS[buffer.getBufferIdentifier()]?.(buffer) ?? null;
}

export function encodeCommand(command: Command): Uint8Array {
  const { verb, entity, correlation, force = false, together = [] } = command;
  const builder = new Builder(128);
  const others = together.length && writeUuids(builder, together);
  LeaseCommand.startLeaseCommand(builder);
  LeaseCommand.addProtocolVersion(builder, PROTOCOL_VERSION);
  LeaseCommand.addEntity(builder, writeUuid(builder, entity));
  LeaseCommand.addVerb(builder, VERBS[verb]);
  LeaseCommand.addCorrelation(builder, writeUuid(builder, correlation));
  LeaseCommand.addForce(builder, force);
  LeaseCommand.addTogether(builder, others);
  LeaseCommand.finishLeaseCommandBuffer(builder, LeaseCommand.endLeaseCommand(builder));
  return builder.asUint8Array();
}

export function encodePositions(rows: readonly Row[]): Uint8Array {
  const builder = new Builder(128);
  const table = LeasePositionsUpdate;
  const ids = writeUuids(
    builder,
    rows.map((row) => row.id),
  );
  const xs = table.createRawXVector(
    builder,
    rows.map((row) => row.x),
  );
  const ys = table.createRawYVector(
    builder,
    rows.map((row) => row.y),
  );
  const root = table.createLeasePositionsUpdate(builder, PROTOCOL_VERSION, 0n, ids, xs, ys);
  builder.finish(root, "DVLP");
  return builder.asUint8Array();
}

/** A socket that a test plays the server's side of, one message at a time. */

import assert from "node:assert/strict";
import type { TestContext } from "node:test";
import { setImmediate as settle } from "node:timers/promises";
import { Builder, ByteBuffer } from "flatbuffers";
import { writeUuid } from "../src/client/codec.js";
import { uuidText } from "../src/client/ids.js";
import {
  decodeMessage,
  type Drag,
  type Move,
  Room,
  type RoomOptions,
  type Wall,
} from "../src/client/index.js";
import { DoorChange } from "../src/generated/door-change.js";
import type { DoorState } from "../src/generated/door-state.js";
import { EntityState } from "../src/generated/entity-state.js";
import { LeaseCommand } from "../src/generated/lease-command.js";
import { LeaseEndCause } from "../src/generated/lease-end-cause.js";
import type { LeaseEndReason } from "../src/generated/lease-end-reason.js";
import { LeaseRejection } from "../src/generated/lease-rejection.js";
import { LeaseResponse } from "../src/generated/lease-response.js";
import { LeaseRevoked } from "../src/generated/lease-revoked.js";
import { LeaseVerb } from "../src/generated/lease-verb.js";
import { WorldDelta } from "../src/generated/world-delta.js";
import { WorldSnapshot } from "../src/generated/world-snapshot.js";

export { settle };
export const [ME, RIVAL, HERO, MULE] = [uuidText(1n), uuidText(2n), uuidText(3n), uuidText(4n)];

interface State {
  id: string;
  x: number;
  y: number;
  holder?: string;
  inReview?: boolean;
}

export const hero: State = { id: HERO, x: 512, y: 512 };
export const mule: State = { id: MULE, x: 512, y: 1536 };

export function wall(
  ax: number,
  ay: number,
  bx: number,
  by: number,
  more: Partial<Wall> = {},
): Wall {
  return {
    a: [ax, ay],
    b: [bx, by],
    sight: "block",
    move: true,
    door: null,
    secret: false,
    ...more,
  };
}

function writeStates(builder: Builder, states: State[]): number {
  const offsets = states.map(({ id, x, y, holder, inReview = false }) => {
    EntityState.startEntityState(builder);
    EntityState.addId(builder, writeUuid(builder, id));
    EntityState.addRawX(builder, x);
    EntityState.addRawY(builder, y);
    if (holder) EntityState.addHolder(builder, writeUuid(builder, holder));
    EntityState.addInReview(builder, inReview);
    return EntityState.endEntityState(builder);
  });
  return WorldSnapshot.createEntitiesVector(builder, offsets);
}

export class ScriptedSocket {
  readyState = 1;
  now = 100;
  onmessage: ((event: { data: ArrayBuffer }) => void) | null = null;
  onclose: ((event: { code: number; reason: string }) => void) | null = null;
  #heard: string[] = [];
  readonly #unanswered: string[] = [];

  constructor(
    readonly url: string,
    readonly protocols: string[],
  ) {}

  send(bytes: Uint8Array): void {
    const message = decodeMessage(bytes);
    if (message?.kind === "positions") {
      this.#heard.push(message.rows.map(({ x, y }) => `${x},${y}`).join(" "));
      return;
    }
    const command = LeaseCommand.getRootAsLeaseCommand(new ByteBuffer(bytes));
    const together = Array.from({ length: command.togetherLength() }, (_, i) =>
      uuidText(command.together(i)?.lo() ?? 0n) === MULE ? "+mule" : "+nothing",
    );
    this.#heard.push(LeaseVerb[command.verb()] + (command.force() ? "!" : "") + together.join(""));
    this.#unanswered.push(uuidText(command.correlation()?.lo() ?? 0n));
  }

  close(): void {
    this.readyState = 3;
  }

  /** What the client sent since this was last called: verbs, and positions as `x,y`. */
  heard(): string[] {
    return this.#heard.splice(0);
  }

  #deliver(identifier: string, write: (builder: Builder) => void): void {
    const builder = new Builder();
    write(builder);
    builder.finish(builder.endObject(), identifier);
    this.onmessage?.({ data: builder.asUint8Array().slice().buffer });
  }

  snapshot(states: State[], sceneId = "main"): void {
    this.#deliver("DVS1", (builder) => {
      const entities = writeStates(builder, states);
      const scene = builder.createString(sceneId);
      WorldSnapshot.startWorldSnapshot(builder);
      WorldSnapshot.addScene(builder, scene);
      WorldSnapshot.addTransformTick(builder, BigInt(this.now));
      WorldSnapshot.addEntities(builder, entities);
      WorldSnapshot.addViewer(builder, writeUuid(builder, ME));
      WorldSnapshot.addTickHz(builder, 20);
      WorldSnapshot.addLeaseTicks(builder, 40);
      WorldSnapshot.addWidth(builder, 10240);
      WorldSnapshot.addHeight(builder, 10240);
    });
  }

  tick(
    states: State[] = [],
    {
      ticks = 1,
      door,
      sceneChanged = false,
    }: { ticks?: number; door?: DoorState; sceneChanged?: boolean } = {},
  ): void {
    this.now += ticks;
    this.#deliver("DVD1", (builder) => {
      const upserts = writeStates(builder, states);
      WorldDelta.startDoorsVector(builder, door ? 1 : 0);
      if (door) DoorChange.createDoorChange(builder, 0, door);
      const doors = builder.endVector();
      WorldDelta.startWorldDelta(builder);
      WorldDelta.addTransformTick(builder, BigInt(this.now));
      WorldDelta.addUpserts(builder, upserts);
      WorldDelta.addDoors(builder, doors);
      WorldDelta.addSceneChanged(builder, sceneChanged);
    });
  }

  /** Answer the oldest command that has no answer yet. */
  answer(
    verdict: "granted" | "finalised" | "pinned" | LeaseRejection,
    { id, x, y }: State = hero,
  ): void {
    const correlation = this.#unanswered.shift();
    assert(correlation, "there is no command to answer");
    this.#deliver("DVLR", (builder) => {
      LeaseResponse.startLeaseResponse(builder);
      LeaseResponse.addCorrelation(builder, writeUuid(builder, correlation));
      LeaseResponse.addEntity(builder, writeUuid(builder, id));
      LeaseResponse.addGranted(builder, verdict === "granted" || verdict === "pinned");
      LeaseResponse.addPinned(builder, verdict === "pinned");
      LeaseResponse.addFinalised(builder, verdict === "finalised");
      if (typeof verdict === "number") LeaseResponse.addRejection(builder, verdict);
      if (verdict === LeaseRejection.Held)
        LeaseResponse.addHolder(builder, writeUuid(builder, RIVAL));
      LeaseResponse.addExpiresAtTick(builder, BigInt(this.now + 40));
      LeaseResponse.addRawX(builder, x);
      LeaseResponse.addRawY(builder, y);
    });
  }

  revoke(
    reason: LeaseEndReason,
    cause = LeaseEndCause.Unknown,
    { id, x, y } = hero,
    text = "",
  ): void {
    this.#deliver("DVLX", (builder) => {
      const message = builder.createString(text);
      LeaseRevoked.startLeaseRevoked(builder);
      LeaseRevoked.addEntity(builder, writeUuid(builder, id));
      LeaseRevoked.addCause(builder, cause);
      LeaseRevoked.addMessage(builder, message);
      LeaseRevoked.addRawX(builder, x);
      LeaseRevoked.addRawY(builder, y);
      LeaseRevoked.addReason(builder, reason);
      LeaseRevoked.addStaleAnchorRawX(builder, x);
      LeaseRevoked.addStaleAnchorRawY(builder, y);
    });
  }
}

/** A room that has had its snapshot and scene. Timers run only when the test advances them. */
export async function join(t: TestContext, walls: Wall[] = [], options: Partial<RoomOptions> = {}) {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  t.mock.method(globalThis, "fetch", (url: string) => {
    const scene = new URL(url).searchParams.get("scene");
    return Promise.resolve({ ok: true, json: () => ({ scene, walls }) });
  });
  const sockets: ScriptedSocket[] = [];
  class WebSocket extends ScriptedSocket {
    constructor(url: string, protocols: string[]) {
      super(url, protocols);
      sockets.push(this);
    }
  }
  const room = new Room({
    url: "https://table.test/vtt/",
    room: "tomb",
    token: "t",
    WebSocket,
    ...options,
  });
  const moves: Move[] = [];
  await settle();
  const latest = () => sockets.at(-1) ?? assert.fail("no socket was opened");
  const server = latest();
  server.snapshot([hero, mule]);
  await settle();
  room.on("move", (move) => moves.push(move));

  /** Close the latest socket, let the longest retry delay pass, and give the latest again. */
  async function hangUp(code = 1012, reason = ""): Promise<ScriptedSocket> {
    latest().onclose?.({ code, reason });
    t.mock.timers.tick(8000);
    await settle();
    return latest();
  }

  return { room, server, sockets, moves, hangUp };
}

export const away = { ...hero, x: 2000, y: 512 };

export async function results(drag: Drag) {
  return (await drag.done).map((outcome) => outcome.result);
}

/** The hero is held at `away`, and the server knows it. */
export async function midDrag(t: TestContext, walls: Wall[] = []) {
  const joined = await join(t, walls);
  const drag = joined.room.drag(HERO);
  joined.server.answer("granted");
  drag.moveTo(away.x, away.y);
  joined.server.tick([{ ...away, holder: ME }]);
  assert.deepEqual(joined.server.heard(), ["Request", "2000,512"]);
  return { ...joined, drag };
}

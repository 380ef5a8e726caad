import assert from "node:assert/strict";
import { test } from "node:test";
import { Motion } from "../src/client/index.js";
import { DoorState } from "../src/generated/door-state.js";
import { HERO, hero, join, midDrag, MULE, results, RIVAL, settle, wall } from "./script.js";

test("a snapshot replaces the world, and emits the difference", async (t) => {
  const { room, server, moves } = await join(t);
  const removed: string[] = [];
  room.on("remove", (id) => removed.push(id));
  server.snapshot([{ ...hero, x: 99 }]);
  assert.deepEqual([[...room.entities.keys()], removed], [[HERO], [MULE]]);
  assert.deepEqual(moves, [{ ...hero, x: 99, cause: "settled" }]);
});

test("travel drops the old scene's walls at once, and nothing glides across", async (t) => {
  const { room, server, moves } = await join(t);
  const seen: unknown[] = [];
  room.on("travel", (id) => seen.push(id, room.scene));
  server.snapshot([{ ...hero, x: 99 }], "cellar");
  assert.deepEqual([seen, moves], [["cellar", null], [{ ...hero, x: 99, cause: "appeared" }]]);
  await settle();
  assert.equal(room.scene?.scene, "cellar");
});

test("an answer about another scene is not used", async (t) => {
  const { room, server } = await join(t);
  t.mock.method(globalThis, "fetch", () =>
    Promise.resolve({ ok: true, json: () => ({ scene: "attic", walls: [] }) }),
  );
  server.snapshot([], "cellar");
  await settle();
  assert.equal(room.scene, null);
});

test("the scene option is asked for", async (t) => {
  const { server } = await join(t, [], { scene: "cellar" });
  assert.equal(new URL(server.url).search, "?scene=cellar");
});

test("watching another scene waits for a drop's answer", async (t) => {
  const { room, server, sockets, drag } = await midDrag(t);
  void drag.drop();
  const switched = room.watch("cellar");
  await settle();
  assert.equal(sockets.length, 1);
  server.answer("finalised");
  await settle();
  assert.match(sockets[1]?.url ?? "", /\?scene=cellar$/);
  sockets[1]?.snapshot([], "cellar");
  await switched;
  assert.deepEqual([room.sceneId, await results(drag)], ["cellar", ["saved"]]);
});

test("a door that changes during a fetch outlives the older answer", async (t) => {
  const { room, server } = await join(t, [wall(0, 0, 9, 9, { door: "closed" })]);
  server.snapshot([]);
  server.tick([], { door: DoorState.Open });
  await settle();
  assert.equal(room.scene?.walls[0]?.door, "open");
});

test("another's drag glides, and its anchor is remembered", async (t) => {
  const { room, server } = await join(t);
  t.mock.method(performance, "now", () => 1000);
  const motion = new Motion(room);
  server.tick([{ ...hero, x: 1512, holder: RIVAL }]);
  assert.deepEqual(
    [1000, 1040, 1080].map((now) => motion.position(HERO, now)?.x),
    [512, 1012, 1512],
  );
  assert.deepEqual([motion.isMoving(1079), motion.isMoving(1080)], [true, false]);
  assert.deepEqual(room.anchor(HERO), { x: 512, y: 512 });
});

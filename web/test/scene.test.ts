import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import { LeaseEndCause } from "../src/generated/lease-end-cause.js";
import { LeaseEndReason } from "../src/generated/lease-end-reason.js";
import { away, HERO, hero, join, midDrag, RIVAL, settle, wall } from "./script.js";

/** From now on, each request waits for the test to answer it. */
function holdRequests(t: TestContext) {
  const held: { url: string; resolve: (response: object) => void }[] = [];
  t.mock.method(
    globalThis,
    "fetch",
    (url: string) => new Promise((resolve) => held.push({ url, resolve })),
  );
  async function answer(fields: object, status = 200): Promise<string> {
    await settle();
    const { url, resolve } = held.shift() ?? assert.fail("nothing was asked");
    const json = () => ({ scene: "main", walls: [], ...fields });
    resolve({
      ok: status === 200,
      status,
      json,
      text: () => "",
      blob: () => new Blob(),
      headers: new Headers(),
      arrayBuffer: () => new ArrayBuffer(0),
    });
    await settle();
    return url.replace(/.*tomb/, "");
  }
  return { held, answer };
}

test("a burst of changes is fetched one at a time, and every answer is shown", async (t) => {
  const { room, server } = await join(t);
  const { held, answer } = holdRequests(t);
  for (const name of ["first", "second"]) {
    for (let i = 0; i < 5; i++) server.tick([], { sceneChanged: true });
    await settle();
    assert.equal(held.length, 1);
    await answer({ name });
    assert.equal(room.scene?.name, name);
  }
  await answer({ name: "last" });
  assert.deepEqual([room.scene?.name, held], ["last", []]);
});

test("a player's saved drop asks for the new ground without waiting for a tick", async (t) => {
  const { server, drag } = await midDrag(t);
  const { answer } = holdRequests(t);
  server.tick([], { sceneChanged: true });
  await answer({ in_sight: { cell: 128, columns: 2, rows: 1, runs: [] } });
  void drag.drop();
  server.answer("finalised", away);
  assert.equal(await answer({}), "/scene?scene=main");
});

test("a failed fetch of the scene is tried again", async (t) => {
  const { room, server } = await join(t);
  const { answer } = holdRequests(t);
  server.tick([], { sceneChanged: true });
  await answer({}, 503);
  t.mock.timers.tick(1000);
  await answer({ in_sight: { cell: 128, columns: 2, rows: 1, runs: [1, 1] } });
  assert.deepEqual(
    [0, 128].map((x) => room.map?.inSight?.has({ x, y: 0 })),
    [false, true],
  );
});

test("a door is worked by its id, and a refusal shows that it is locked", async (t) => {
  const door = wall(0, 0, 9, 9, { door: "closed", id: "gate" });
  const { room } = await join(t, [door]);
  const { answer } = holdRequests(t);
  const refused = assert.rejects(room.changeWall(0, { door: "open" }), { status: 403 });
  assert.equal(await answer({}, 403), "/walls/gate?scene=main");
  await refused;
  await answer({ walls: [{ ...door, door: "locked" }] });
  assert.equal(room.scene?.walls[0]?.door, "locked");
});

test("a GM follows a player's scene and tiles until they stop", async (t) => {
  const { room, server } = await join(t);
  const { held, answer } = holdRequests(t);
  const stop = room.followMapOf(RIVAL, (map) => {
    for (const tile of map?.tiles?.covering({ x: 0, y: 0, width: 9, height: 9 }, 0) ?? [])
      void map?.tiles?.fetch(tile);
  });
  const tiles = { width: 9, height: 9, levels: 1, version: "" };
  assert.equal(await answer({ width: 9, height: 9, tiles }), `/scene?scene=main&viewer=${RIVAL}`);
  assert.equal(await answer({}), `/tiles/0/0/0?scene=main&viewer=${RIVAL}`);
  server.tick([{ ...hero, x: 99 }]);
  assert.equal(await answer({}), `/scene?scene=main&viewer=${RIVAL}`);
  stop();
  server.tick([hero]);
  await settle();
  assert.deepEqual(held, []);
});

for (const isReviewed of [false, true])
  test(`a drop rests short of an unseen wall${isReviewed ? ", after approval" : ""}`, async (t) => {
    const { room, server, drag } = await midDrag(t);
    const short = { ...hero, x: 960 };
    const done = drag.drop();
    server.answer(isReviewed ? "pinned" : "finalised", short);
    if (isReviewed) server.revoke(LeaseEndReason.Finalised, LeaseEndCause.Approved, short);
    const [{ result, cause } = assert.fail()] = await done;
    assert.deepEqual(
      [result, cause, room.position(HERO)],
      ["saved", "unseen-wall", { x: 960, y: 512 }],
    );
  });

test("a wall that becomes known in mid-drag stops the drag, on whichever side it now is", async (t) => {
  const { room, server, drag } = await midDrag(t);
  const { answer } = holdRequests(t);
  drag.moveTo(3000, 512);
  server.tick([], { sceneChanged: true });
  await answer({ walls: [wall(2500, 0, 2500, 2000), wall(3064, 0, 3064, 2000)] });
  drag.moveTo(4000, 1000);
  assert.deepEqual(room.position(HERO), { x: 3000, y: 1000 });
  void drag.drop();
  server.tick();
  assert.deepEqual(server.heard(), ["3000,512", "3000,1000", "Release"]);
});

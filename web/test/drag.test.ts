import assert from "node:assert/strict";
import { test } from "node:test";
import { isWalkable } from "../src/client/index.js";
import { LeaseEndCause } from "../src/generated/lease-end-cause.js";
import { LeaseEndReason } from "../src/generated/lease-end-reason.js";
import { LeaseRejection } from "../src/generated/lease-rejection.js";
import { away, HERO, hero, join, ME, midDrag, MULE, mule, results, RIVAL, wall } from "./script.js";

test("a drag moves before the grant, and rolls back if refused", async (t) => {
  const { room, server, moves } = await join(t);
  const drag = room.drag(HERO);
  drag.moveTo(900.4, 700);
  server.answer(LeaseRejection.Held);
  assert.deepEqual(moves, [
    { id: HERO, x: 900, y: 700, cause: "local" },
    { ...hero, cause: "returned" },
  ]);
  assert.deepEqual(await drag.done, [
    { id: HERO, result: "held", holder: RIVAL, cause: null, message: "" },
  ]);
  assert.deepEqual(server.heard(), ["Request"]);
});

test("one position is sent a tick, and the Release follows the last", async (t) => {
  const { server, drag } = await midDrag(t);
  for (const x of [2100, 2200, 2300]) drag.moveTo(x, 512);
  void drag.drop({ snap: true });
  assert.deepEqual(server.heard(), ["2100,512"]);
  server.tick();
  assert.deepEqual(server.heard(), ["2560,512", "Release"]);
  server.answer("finalised", { ...hero, x: 2560 });
  assert.deepEqual(await results(drag), ["saved"]);
});

test("a drop before the grant is sent after it, clamped to the scene", async (t) => {
  const { room, server } = await join(t);
  const drag = room.drag(HERO, { force: true });
  drag.moveTo(-50, 99999);
  void drag.drop();
  server.answer("granted");
  assert.deepEqual(server.heard(), ["Request!", "0,10240", "Release"]);
});

test("heard ticks renew a lease, and passing time does not", async (t) => {
  const { server } = await midDrag(t);
  t.mock.timers.tick(3000);
  server.tick([], { ticks: 18 });
  assert.deepEqual(server.heard(), []);
  server.tick();
  server.tick();
  assert.deepEqual(server.heard(), ["Renew"]);
});

test("a drag stops on the expiry tick", async (t) => {
  const { room, server, drag } = await midDrag(t);
  server.tick([], { ticks: 38 });
  assert.equal(drag.state(HERO), "held");
  server.tick();
  drag.moveTo(3000, 3000);
  assert.deepEqual(await results(drag), ["expired"]);
  assert.deepEqual(server.heard(), ["Renew"]);
  assert.deepEqual(room.position(HERO), { x: 512, y: 512 });
});

test("cancelling publishes the anchor and releases", async (t) => {
  const { server, drag } = await midDrag(t);
  void drag.cancel();
  assert.deepEqual(server.heard(), ["512,512", "Release"]);
  server.answer("finalised");
  assert.deepEqual(await results(drag), ["cancelled"]);
});

test("with no known anchor, cancelling has the server put it back", async (t) => {
  const { room, server } = await join(t);
  server.snapshot([{ ...away, holder: ME, inReview: true }]);
  const drag = room.drag(HERO);
  void drag.cancel();
  server.answer("granted", away);
  assert.deepEqual(server.heard(), ["Request", "Release+nothing"]);
  server.revoke(LeaseEndReason.Forced, LeaseEndCause.Group);
  server.answer(LeaseRejection.NotHolder);
  assert.deepEqual(await results(drag), ["cancelled"]);
  assert.deepEqual(room.position(HERO), { x: 512, y: 512 });
});

for (const [dx, release] of [
  [0, "Release+nothing"],
  [100, "Release"],
] as const) {
  test(`another window's drag, moved on by ${dx} and dropped, ends with ${release}`, async (t) => {
    const { room, server } = await join(t);
    server.tick([{ ...away, holder: ME }]);
    const drag = room.drag(HERO);
    server.answer("granted", away);
    drag.moveBy(dx, 0);
    void drag.drop({ snap: true });
    server.tick();
    assert.equal(server.heard().at(-1), release);
  });
}

test("a move that is stopped short rests there, and gives the GM's message", async (t) => {
  const { room, server, drag } = await midDrag(t);
  void drag.drop();
  server.answer("pinned", away);
  server.revoke(LeaseEndReason.Finalised, LeaseEndCause.StoppedShort, { ...hero, x: 900 }, "Trap!");
  assert.deepEqual(await drag.done, [
    { id: HERO, result: "saved", holder: null, cause: "stopped-short", message: "Trap!" },
  ]);
  assert.deepEqual(room.position(HERO), { x: 900, y: 512 });
});

test("a waiter that is shown no holder asks again at the deadline, and no sooner", async (t) => {
  const { room, server } = await join(t);
  const drag = room.drag(HERO, { wait: true });
  server.answer(LeaseRejection.Held);
  for (let i = 0; i < 39; i++) server.tick();
  assert.deepEqual(server.heard(), ["Request"]);
  server.tick();
  server.answer(LeaseRejection.NotYourTurn);
  assert.deepEqual(await results(drag), ["not-your-turn"]);
});

test("a selection moves in one message", async (t) => {
  const { room, server } = await join(t);
  room.drag([HERO, MULE]).moveBy(100, 0);
  server.answer("granted");
  server.answer("granted", mule);
  assert.deepEqual(server.heard(), ["Request", "Request", "612,512 612,1536"]);
});

test("one refusal does not stop the rest of a selection", async (t) => {
  const { room, server } = await join(t);
  const drag = room.drag([HERO, MULE]);
  server.answer(LeaseRejection.Locked);
  server.answer("granted", mule);
  drag.moveTo(612, 512);
  void drag.drop();
  server.answer("finalised", { ...mule, x: 612 });
  assert.deepEqual(await results(drag), ["locked", "saved"]);
  assert.deepEqual(room.position(MULE), { x: 612, y: 1536 });
});

test("a waiter asks again when the entity changes, and starts from where it then is", async (t) => {
  const { room, server } = await join(t);
  const drag = room.drag(HERO, { wait: true });
  server.answer(LeaseRejection.Held);
  server.tick();
  assert.equal(drag.state(HERO), "waiting");
  server.tick([away]);
  server.answer("granted", away);
  drag.moveBy(0, 100);
  assert.deepEqual(server.heard(), ["Request", "Request", "2000,612"]);
});

test("Blocked is reported, though a LeaseRevoked comes first", async (t) => {
  const { room, server, drag } = await midDrag(t);
  void drag.drop();
  server.revoke(LeaseEndReason.Forced);
  server.answer(LeaseRejection.Blocked);
  assert.deepEqual(await results(drag), ["blocked"]);
  assert.deepEqual(room.position(HERO), { x: 512, y: 512 });
});

test("a move under review is not renewed, and ends with the verdict", async (t) => {
  const { server, drag } = await midDrag(t);
  void drag.drop();
  server.answer("pinned", away);
  server.tick([], { ticks: 500 });
  assert.equal(drag.state(HERO), "review");
  server.revoke(LeaseEndReason.Finalised);
  assert.deepEqual(await results(drag), ["saved"]);
  assert.deepEqual(server.heard(), ["Release"]);
});

test("a fast second grab keeps the first drop, and cancels back to it", async (t) => {
  const { room, server, drag } = await midDrag(t);
  drag.moveTo(2100, 512);
  drag.moveTo(2200, 512);
  void drag.drop();
  const second = room.drag(HERO);
  assert.deepEqual(server.heard(), ["2100,512", "2200,512", "Release", "Request"]);
  server.answer("finalised", { ...hero, x: 2200 });
  server.answer("granted", { ...hero, x: 2200 });
  server.tick();
  second.moveTo(5000, 512);
  void second.cancel();
  server.tick();
  assert.deepEqual(server.heard(), ["5000,512", "2200,512", "Release"]);
  assert.deepEqual(await results(drag), ["saved"]);
});

test("a corner rounded within one tick is not cut", async (t) => {
  const walls = [wall(3000, 0, 3000, 2000)];
  const { server, drag } = await midDrag(t, walls);
  for (const [x, y] of [
    [2500, 512],
    [2500, 2500],
    [3500, 2500],
    [3500, 512],
  ] as const)
    drag.moveTo(x, y);
  void drag.drop();
  for (let i = 0; i < 4; i++) server.tick();
  const heard = server.heard();
  assert.deepEqual(heard.slice(-2), ["3500,512", "Release"]);
  const trail = heard
    .slice(0, -1)
    .map((text) => ({ x: parseInt(text), y: Number(text.split(",")[1]) }));
  assert(trail.every((point, i) => isWalkable(walls, trail[i - 1] ?? away, point)));
});

test("after a reconnect the lease is taken back, and what was lost is sent again", async (t) => {
  const { room, drag, hangUp } = await midDrag(t);
  drag.moveTo(4000, 512);
  const server = await hangUp();
  assert.equal(room.status, "reconnecting");
  server.snapshot([{ ...away, holder: ME }]);
  server.answer("granted", away);
  void drag.cancel();
  server.tick();
  assert.deepEqual(server.heard(), ["Request", "4000,512", "512,512", "Release"]);
});

test("a lease that ended during an outage is not revived", async (t) => {
  const { room, drag, hangUp } = await midDrag(t);
  const server = await hangUp();
  assert.deepEqual(await results(room.drag(MULE)), ["offline"]);
  server.snapshot([hero]);
  assert.deepEqual(await results(drag), ["offline"]);
  assert.deepEqual(server.heard(), []);
});

for (const [found, result] of [
  [away, "saved"],
  [hero, "offline"],
] as const) {
  test(`an unanswered drop is judged ${result} by the next snapshot`, async (t) => {
    const { drag, hangUp } = await midDrag(t);
    void drag.drop();
    (await hangUp()).snapshot([found]);
    assert.deepEqual(await results(drag), [result]);
  });
}

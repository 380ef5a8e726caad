/** Messages that cross on the wire, and links that break at the worst moment. */

import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import { LeaseEndCause } from "../src/generated/lease-end-cause.js";
import { LeaseEndReason } from "../src/generated/lease-end-reason.js";
import { away, HERO, hero, join, ME, midDrag, results } from "./script.js";

async function underReview(t: TestContext) {
  const joined = await midDrag(t);
  void joined.drag.drop();
  joined.server.answer("pinned", away);
  joined.server.tick([{ ...away, holder: ME, inReview: true }]);
  assert.deepEqual(joined.server.heard(), ["Release"]);
  return joined;
}

test("an approved move is not called saved while it is being saved", async (t) => {
  const { server, drag } = await underReview(t);
  server.tick([{ ...away, holder: ME }]);
  server.revoke(LeaseEndReason.Forced);
  assert.deepEqual(await results(drag), ["forced"]);
});

test("after a reconnect, the verdict is read from the freed entity", async (t) => {
  const { drag, hangUp } = await underReview(t);
  const server = await hangUp();
  server.snapshot([{ ...away, holder: ME, inReview: true }]);
  server.tick([{ ...away, holder: ME }]);
  assert.equal(drag.state(HERO), "review");
  server.tick([away]);
  assert.deepEqual(await results(drag), ["saved"]);
});

test("a withdrawal that crosses the approval leaves no lease behind", async (t) => {
  const { server, drag } = await underReview(t);
  void drag.cancel();
  server.revoke(LeaseEndReason.Finalised, LeaseEndCause.Approved, away);
  server.answer("granted", away);
  assert.deepEqual(await results(drag), ["saved"]);
  assert.deepEqual(server.heard(), ["Request", "Release"]);
});

test("a grab that crosses the approval cancels to the approved place", async (t) => {
  const { room, server } = await underReview(t);
  void room.drag(HERO).cancel();
  server.revoke(LeaseEndReason.Finalised, LeaseEndCause.Approved, away);
  server.answer("granted", away);
  assert.deepEqual(server.heard(), ["Request", "Release"]);
});

test("a second grab within the first one's tick keeps the anchor", async (t) => {
  const { room, server } = await join(t);
  const first = room.drag(HERO);
  server.answer("granted");
  first.moveTo(away.x, away.y);
  room.drag(HERO);
  server.answer("granted", away);
  assert.deepEqual(room.anchor(HERO), { x: hero.x, y: hero.y });
});

test("a second grab before the first is granted carries on from it", async (t) => {
  const { room, server } = await join(t);
  const first = room.drag(HERO);
  first.moveTo(away.x, away.y);
  void first.drop();
  void room.drag(HERO).drop();
  server.answer("granted");
  server.answer("granted");
  assert.deepEqual(server.heard(), ["Request", "Request", "2000,512", "Release"]);
});

test("two grabs of one entity resume as one", async (t) => {
  const { room, drag, hangUp } = await midDrag(t);
  void drag.drop();
  const second = room.drag(HERO);
  const server = await hangUp();
  server.snapshot([{ ...away, holder: ME }]);
  server.answer("granted", away);
  second.moveBy(100, 0);
  assert.deepEqual(server.heard(), ["Request", "2100,512"]);
  assert.deepEqual(await results(drag), ["superseded"]);
});

test("a drop is still judged by where it lies after a second outage", async (t) => {
  const { drag, hangUp } = await midDrag(t);
  void drag.drop();
  (await hangUp()).snapshot([{ ...away, holder: ME }]);
  (await hangUp()).snapshot([away]);
  assert.deepEqual(await results(drag), ["saved"]);
});

test("a grab that was never answered is not replayed after a long outage", async (t) => {
  const { room, hangUp } = await join(t);
  const drag = room.drag(HERO, { force: true });
  drag.moveTo(away.x, away.y);
  void drag.drop();
  const server = await hangUp();
  server.now += 1000;
  server.snapshot([hero]);
  assert.deepEqual(server.heard(), []);
  assert.deepEqual(await results(drag), ["offline"]);
});

test("a redirect in mid-drag is a reconnect, not a new scene", async (t) => {
  const { drag, hangUp } = await midDrag(t);
  void drag.drop();
  (await hangUp(4307, "wss://other.test/rooms/tomb/ws")).snapshot([away]);
  assert.equal(drag.state(HERO), "ended");
  assert.deepEqual(await results(drag), ["saved"]);
});

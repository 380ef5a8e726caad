import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import type { Wall } from "../src/client/index.js";
import { LeaseEndCause } from "../src/generated/lease-end-cause.js";
import { LeaseEndReason } from "../src/generated/lease-end-reason.js";
import { LeaseRejection } from "../src/generated/lease-rejection.js";
import { HERO, hero, join, MULE, mule, results, wall } from "./script.js";

async function holdingBoth(t: TestContext, walls: Wall[] = []) {
  const joined = await join(t, walls);
  const drag = joined.room.drag([HERO, MULE]);
  joined.server.answer("granted");
  joined.server.answer("granted", mule);
  joined.server.heard();
  return { ...joined, drag };
}

test("a selection is dropped with one Release, once all are granted", async (t) => {
  const { room, server } = await join(t);
  const drag = room.drag([HERO, MULE]);
  drag.moveBy(100, 0);
  void drag.drop();
  server.answer("granted");
  server.tick();
  server.answer("granted", mule);
  server.tick();
  assert.deepEqual(server.heard(), ["Request", "Request", "612,512", "612,1536", "Release+mule"]);
  server.revoke(LeaseEndReason.Finalised, LeaseEndCause.Saved, { ...mule, x: 612 });
  server.answer("finalised", { ...hero, x: 612 });
  assert.deepEqual(await results(drag), ["saved", "saved"]);
  assert.deepEqual(room.position(MULE), { x: 612, y: 1536 });
});

test("a wall in the way of one stops the whole formation, and so does the scene's edge", async (t) => {
  const { room, drag } = await holdingBoth(t, [wall(2000, 1000, 2000, 9000)]);
  drag.moveTo(5000, 512);
  assert.deepEqual([room.position(HERO)?.x, room.position(MULE)?.x], [1744, 1744]);
  drag.moveTo(512, 99999);
  assert.deepEqual([room.position(HERO)?.y, room.position(MULE)?.y], [9216, 10240]);
});

test("a blocked group is blocked for each", async (t) => {
  const { server, drag } = await holdingBoth(t);
  drag.moveBy(100, 0);
  void drag.drop();
  for (const each of [hero, mule])
    server.revoke(LeaseEndReason.Forced, LeaseEndCause.Blocked, each);
  server.answer(LeaseRejection.Blocked);
  assert.deepEqual(await results(drag), ["blocked", "blocked"]);
});

test("a lease lost between the drop and its Release takes the rest back", async (t) => {
  const { server, drag } = await holdingBoth(t);
  drag.moveBy(100, 0);
  drag.moveBy(100, 0);
  void drag.drop();
  server.revoke(LeaseEndReason.Forced, LeaseEndCause.Overridden, mule);
  server.tick();
  assert.equal(server.heard().at(-1), "Release+nothing");
  server.revoke(LeaseEndReason.Forced, LeaseEndCause.Group);
  server.answer(LeaseRejection.NotHolder);
  assert.deepEqual(
    (await drag.done).map(({ cause }) => cause),
    ["group", "overridden"],
  );
});

test("picking up one of a group under review puts the rest back", async (t) => {
  const { room, server, drag } = await holdingBoth(t);
  drag.moveBy(100, 0);
  void drag.drop();
  server.answer("pinned");
  assert.deepEqual([drag.state(HERO), drag.state(MULE)], ["review", "review"]);
  server.tick(
    [hero, mule].map((each) => ({ ...each, x: 612, holder: room.viewer, inReview: true })),
  );
  server.heard();
  room.drag(HERO);
  server.answer("granted", { ...mule, x: 612 });
  server.answer("granted", { ...hero, x: 612 });
  assert.deepEqual(server.heard(), ["Request", "Request", "512,1536", "Release"]);
});

import assert from "node:assert/strict";
import { test } from "node:test";
import { retryDelay } from "../src/client/connection.js";
import { join, settle } from "./script.js";

const FIRST = "wss://table.test/vtt/rooms/tomb/ws";
const AGAIN = `${FIRST}?scene=main`;
const OTHER = "wss://other.test/rooms/tomb/ws";
const THERE = `${OTHER}?scene=main`;

test("the addresses keep a path prefix, and the token is a subprotocol", async (t) => {
  const { room, server } = await join(t);
  assert.equal(server.url, FIRST);
  assert.deepEqual(server.protocols, ["descent-lease.v1", "bearer.t"]);
  assert.equal(room.api.url, "https://table.test/vtt/api/rooms/tomb");
});

test("4307 is followed, and a failure there goes back to the first address", async (t) => {
  const { hangUp } = await join(t);
  assert.equal((await hangUp(4307, OTHER)).url, THERE);
  assert.equal((await hangUp(1006)).url, AGAIN);
});

test("a loop of redirects is broken", async (t) => {
  const { sockets, hangUp } = await join(t);
  for (let i = 0; i < 4; i++) await hangUp(4307, OTHER);
  assert.deepEqual(
    sockets.map(({ url }) => url),
    [FIRST, THERE, THERE, THERE, AGAIN],
  );
});

for (const code of [4400, 4401, 4403, 4404, 4426, 1009]) {
  test(`${code} closes the room for good`, async (t) => {
    const { room, sockets, hangUp } = await join(t);
    await hangUp(code, "why");
    assert.deepEqual(
      [room.status, room.closure, sockets.length],
      ["closed", { code, reason: "why" }, 1],
    );
  });
}

test("a token function is asked once more after 4401", async (t) => {
  let minted = 0;
  const { room, hangUp } = await join(t, [], { token: () => `t${++minted}` });
  assert.equal((await hangUp(4401)).protocols[1], `bearer.t${minted}`);
  assert.equal(room.status, "reconnecting");
  await hangUp(4401);
  assert.equal(room.status, "closed");
});

test("a link that goes silent is replaced", async (t) => {
  const { server, sockets } = await join(t);
  for (let second = 0; second < 6; second++) t.mock.timers.tick(1000);
  await settle();
  assert.deepEqual([server.readyState, sockets.length], [3, 2]);
});

test("retries are spread out, start within a lease and are bounded", () => {
  const first = Array.from({ length: 50 }, () => retryDelay(0));
  assert(new Set(first).size > 1 && Math.max(...first) <= 250);
  assert(retryDelay(5000) <= 8000);
});

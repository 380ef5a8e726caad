// The harness talks to the peer through a small adapter. This checks it with the real SDK.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { Client } from "@colyseus/sdk";
import jwt from "jsonwebtoken";
import { type Answer, Status, TableState, Verb } from "../src/state.js";

const secret = randomUUID();
const sign = (claims: object) => jwt.sign(claims, secret, { expiresIn: 600 });

async function until(condition: () => boolean | Promise<boolean>): Promise<void> {
  const deadline = Date.now() + 30_000;
  while (!(await condition())) {
    assert.ok(Date.now() < deadline, `timed out on ${condition.toString()}`);
    await sleep(20);
  }
}

async function freePort(): Promise<number> {
  const listener = createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  const { port } = listener.address() as AddressInfo;
  await once(listener.close(), "close");
  return port;
}

await test("the peer keeps the lease, sight and walking rules", async (context) => {
  const [port, data] = [await freePort(), await mkdtemp(join(tmpdir(), "peer-"))];
  const main = fileURLToPath(new URL("../src/main.js", import.meta.url));
  const env = { ...process.env, DESCENT_LEASE_SECRET: secret };
  const server = spawn(process.execPath, [main, String(port), data], { env, stdio: "ignore" });
  context.after(async () => {
    server.kill("SIGKILL");
    await once(server, "exit");
    await rm(data, { recursive: true });
  });
  const url = `http://127.0.0.1:${port}`;
  await until(() => fetch(`${url}/readyz`).then(({ ok }) => ok, () => false));

  const headers = {
    authorization: `Bearer ${sign({ sub: "host", role: "admin" })}`,
    "content-type": "application/json",
  };
  const body = JSON.stringify({
    width: 10_000,
    height: 10_000,
    walls: [{ a: [5000, 0], b: [5000, 5000] }],
    entities: [
      { id: "hero", x: 1000, y: 1000, owners: ["player"] },
      { id: "ghoul", x: 2000, y: 1000 },
      { id: "trap", x: 1500, y: 1000, hidden: true },
    ],
  });
  assert.ok((await fetch(`${url}/api/rooms/crypt`, { method: "PUT", headers, body })).ok);

  async function sit(role: string, room = "crypt") {
    const client = new Client(url);
    client.auth.token = sign({ sub: role, role, room });
    const table = await client.joinById("crypt", {}, TableState);
    table.reconnection.enabled = false;
    table.onMessage("revoked", () => {});
    return {
      entity: (id: string) => (table.state as TableState).entities?.get(id),
      ask: async (id: string, verb: number) => (await table.request<unknown, Answer>("lease", [id, verb]))[0],
      move: (id: string, x: number, y: number) => table.send("move", [id, x, y]),
    };
  }
  await assert.rejects(sit("player", "elsewhere"));
  const [gm, player] = [await sit("gm"), await sit("player")];
  await until(() => !!gm.entity("trap") && !!player.entity("ghoul"));
  assert.equal(player.entity("trap"), undefined);
  assert.equal(await player.ask("trap", Verb.Request), Status.UnknownEntity);
  assert.equal(await player.ask("ghoul", Verb.Request), Status.Forbidden);

  // A creature is watched, then vanishes behind the wall.
  assert.equal(await gm.ask("ghoul", Verb.Request), Status.Granted);
  gm.move("ghoul", 3000, 1200);
  await until(() => player.entity("ghoul")?.x === 3000);
  gm.move("ghoul", 6000, 1200);
  assert.equal(await gm.ask("ghoul", Verb.Release), Status.Finalised);
  await until(() => !player.entity("ghoul"));

  // The hero cannot follow through the wall, but can walk round it.
  assert.equal(await player.ask("hero", Verb.Request), Status.Granted);
  assert.equal(await gm.ask("hero", Verb.Request), Status.Held);
  player.move("hero", 7000, 1000);
  assert.equal(await player.ask("hero", Verb.Release), Status.Blocked);
  assert.equal(await player.ask("hero", Verb.Request), Status.Granted);
  player.move("hero", 5000, 6000);
  player.move("hero", 7000, 1000);
  assert.equal(await player.ask("hero", Verb.Release), Status.Finalised);
  await until(() => player.entity("ghoul")?.x === 6000);

  // A lease that is not renewed ends, and its entity goes back.
  assert.equal(await gm.ask("ghoul", Verb.Request), Status.Granted);
  gm.move("ghoul", 6500, 1200);
  await until(() => player.entity("ghoul")?.x === 6500);
  await until(() => player.entity("ghoul")?.x === 6000);

  const stored = await fetch(`${url}/api/rooms/crypt/events`, { headers });
  const { events } = (await stored.json()) as { events: { entity: string; x: number }[] };
  assert.deepEqual(
    events.map(({ entity, x }) => [entity, x]),
    [["ghoul", 6000], ["hero", 7000]],
  );
});

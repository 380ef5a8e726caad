import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { test, type TestContext } from "node:test";
import { Api } from "../src/client/index.js";

type Reply = (response: ServerResponse) => void;

const status =
  (code: number): Reply =>
  (response) =>
    response.writeHead(code).end("{}");

/** A server that gives these replies in turn. */
async function serve(t: TestContext, ...replies: Reply[]) {
  const heard: IncomingHttpHeaders[] = [];
  const server = createServer((request, response) => {
    heard.push(request.headers);
    replies.shift()?.(response);
  }).listen(0, "127.0.0.1");
  t.after(() => server.close().closeAllConnections());
  await once(server, "listening");
  return { heard, api: new Api(`http://127.0.0.1:${(server.address() as AddressInfo).port}`, "t") };
}

test("a write is sent again under the same key until it is answered in full", async (t) => {
  const lost: Reply = (response) => response.destroy();
  const cut: Reply = (response) => response.write("{", () => response.destroy());
  const { api, heard } = await serve(t, lost, cut, status(503), status(200), status(200));
  assert.deepEqual(await api.call("POST", "/undo"), {});
  await api.call("POST", "/undo");
  const keys = heard.map((headers) => headers["idempotency-key"]);
  assert.deepEqual(
    keys.map((key) => key === keys[0]),
    [true, true, true, true, false],
  );
});

test("a refusal is final, and the caller's headers are sent", async (t) => {
  const { api, heard } = await serve(t, status(412));
  const headers = {
    "if-match": '"7"',
    "idempotency-key": "mine",
    "content-type": "application/merge-patch+json",
  };
  await assert.rejects(api.call("PATCH", "/entities/1", {}, headers), { status: 412 });
  assert.deepEqual(heard, [{ ...heard[0], ...headers }]);
});

test("retrying stops after half a minute", async (t) => {
  const { api, heard } = await serve(t, status(502), status(504));
  t.mock.method(Date, "now", () => heard.length * 20_000);
  await assert.rejects(api.call("POST", "/undo"), { status: 504 });
});

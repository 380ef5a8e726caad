// Usage: DESCENT_LEASE_SECRET=... node dist/src/main.js PORT EMPTY_DATA_FOLDER
import { join } from "node:path";
import { defineRoom, defineServer, matchMaker } from "@colyseus/core";
import { WebSocketTransport } from "@colyseus/ws-transport";
import express from "express";
import { verify } from "./auth.js";
import { RoomDocument } from "./document.js";
import { Store } from "./store.js";
import { TableRoom } from "./table-room.js";

const BACKLOG = 4096;

const [port, data] = process.argv.slice(2);
const store = (TableRoom.store = new Store(join(data, "peer.sqlite")));
// Clients join rooms; only the route below makes them.
matchMaker.controller.exposedMethods = ["joinById"];

const server = defineServer({
  greet: false,
  // As seldom as Descent Lease pings. The default would ping five times as often.
  transport: new WebSocketTransport({ pingInterval: 15_000 }),
  rooms: { table: defineRoom(TableRoom) },
  // The routes of docs/http-api.md that the harness calls.
  express: (app) => {
    app.get("/readyz", (_request, response) => void response.json({}));
    app.use("/api", (request, response, next) => {
      const token = request.headers.authorization?.replace("Bearer ", "") ?? "";
      if (verify(token).role === "admin") next();
      else response.sendStatus(403);
    });
    app.put("/api/rooms/:room", express.json({ limit: "32mb" }), async (request, response) => {
      const { room } = request.params;
      const document = RoomDocument.parse(request.body);
      await store.run({ kind: "create", room, document: JSON.stringify(document) });
      await matchMaker.createRoom("table", { id: room, document });
      response.status(201).json({ seq: 1 });
    });
    app.get("/api/rooms/:room/events", async (request, response) => {
      const after = Number(request.query.after ?? 0);
      const events = await store.run({ kind: "events", room: request.params.room, after });
      response.json({ events, more: false });
    });
  },
});
await server.listen(Number(port), "127.0.0.1", BACKLOG);

import { DatabaseSync } from "node:sqlite";
import { parentPort, workerData } from "node:worker_threads";
import type { Job } from "./store.js";

const database = new DatabaseSync(workerData as string);
database.exec(`
  PRAGMA journal_mode = WAL;
  PRAGMA synchronous = FULL;
  CREATE TABLE rooms (id TEXT PRIMARY KEY, document TEXT);
  CREATE TABLE moves (
    room TEXT, seq INTEGER, at INTEGER, entity TEXT, viewer TEXT,
    from_x INTEGER, from_y INTEGER, x INTEGER, y INTEGER,
    PRIMARY KEY (room, seq)
  ) WITHOUT ROWID;
`);
const begin = database.prepare("BEGIN");
const commit = database.prepare("COMMIT");
const addRoom = database.prepare("INSERT INTO rooms VALUES (?, ?)");
const addMove = database.prepare("INSERT INTO moves VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)");
const readMoves = database.prepare(
  "SELECT 'moved' AS kind, * FROM moves WHERE room = ? AND seq > ? ORDER BY seq",
);

function run(job: Job): unknown {
  if (job.kind === "events") return readMoves.all(job.room, job.after);
  if (job.kind === "create") addRoom.run(job.room, job.document);
  else addMove.run(job.room, job.seq, Date.now(), ...job.move);
  return null;
}

parentPort?.on("message", (jobs: Job[]) => {
  begin.run();
  const results = jobs.map(run);
  commit.run();
  parentPort?.postMessage(results);
});

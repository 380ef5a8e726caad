// The TypeScript client's part of sockets.py, which sends the settings on standard input.
import { readFileSync } from "node:fs";

const { module, options, id, rounds } = JSON.parse(readFileSync(0, "utf8"));
const { Room } = await import(`data:text/javascript;base64,${readFileSync(module, "base64")}`);

async function timed(call) {
  const times = [];
  for (let n = 0; n < rounds; n++) {
    const started = performance.now();
    await call();
    times.push(performance.now() - started);
  }
  return times.sort((a, b) => a - b)[rounds >> 1];
}

const join = await timed(async () => (await new Room(options).ready).close());
const room = await new Room(options).ready;
const move = await timed(async () => {
  const drag = room.drag(id);
  drag.moveBy(1, 0);
  const [{ result }] = await drag.drop();
  if (result !== "saved") throw new Error(result);
});
room.close();
console.log(JSON.stringify({ "join and leave": join, "grab, move and drop": move }));

import assert from "node:assert/strict";
import { test } from "node:test";
import { Ground, type Point } from "../src/client/index.js";

const [COLUMNS, ROWS, CELL] = [40, 30, 128];
const CELLS = Array.from({ length: COLUMNS * ROWS }, (_, index) => ({
  x: ((index % COLUMNS) + 0.5) * CELL,
  y: (Math.floor(index / COLUMNS) + 0.5) * CELL,
}));

function groundOf(has: (centre: Point) => boolean): Ground {
  const bits = [...CELLS.map(has), false];
  const edges = bits.flatMap((bit, index) => (bit !== (bits[index - 1] ?? false) ? index : []));
  const runs = edges.map((edge, index) => edge - (edges[index - 1] ?? 0));
  return new Ground({ cell: CELL, columns: COLUMNS, rows: ROWS, runs });
}

const noise = ({ x, y }: Point) => Math.sin(x * 12.9 + y * 78.2 + x * y) > 0;
const away = ({ x, y }: Point) => Math.hypot(x - 2500, y - 1900);

function winding(loops: readonly (readonly Point[])[], { x, y }: Point): number {
  let turns = 0;
  for (const loop of loops)
    for (const [index, a] of loop.entries()) {
      const b = loop.at(index - 1) ?? a;
      if (a.y <= y !== b.y <= y && x < a.x + ((y - a.y) * (b.x - a.x)) / (b.y - a.y))
        turns += Math.sign(a.y - b.y);
    }
  return turns;
}

test("the point test, the mask and the difference agree with the cells", () => {
  const ground = groundOf(noise);
  assert.deepEqual(
    CELLS.map((cell) => ground.has(cell)),
    CELLS.map(noise),
  );
  assert.deepEqual(
    [...ground.mask()],
    CELLS.map((cell) => (noise(cell) ? 255 : 0)),
  );
  assert.deepEqual(
    ground.difference(groundOf((cell) => away(cell) < 900)).mask(),
    groundOf((cell) => noise(cell) !== away(cell) < 900).mask(),
  );
});

test("nothing outside the scene is in a ground", () => {
  const all = groundOf(() => true);
  for (const [x, y] of [
    [-1, 200],
    [COLUMNS * CELL, 200],
    [200, -1],
    [200, ROWS * CELL],
  ] as const) {
    assert(!all.has({ x, y }));
    assert(!all.touches({ x, y, width: 1, height: 1 }));
  }
});

test("a box touches a ground only if one of its cells is in it", () => {
  const one = groundOf(({ x, y }) => x === 5.5 * CELL && y === 2.5 * CELL);
  const touches = (x: number, y: number) => one.touches({ x, y, width: 256, height: 256 });
  assert.deepEqual(
    [384, 385, 767, 768].map((x) => touches(x, 200)),
    [false, true, true, false],
  );
  assert.deepEqual(
    [0, 1, 383, 384].map((y) => touches(600, y)),
    [false, true, true, false],
  );
});

test("a ring's outline is two round loops, and leaves the hole open", () => {
  const loops = groundOf((cell) => away(cell) > 700 && away(cell) < 1700).outline();
  assert.equal(loops.length, 2);
  for (const point of loops.flat())
    assert(Math.min(Math.abs(away(point) - 700), Math.abs(away(point) - 1700)) < 0.6 * CELL);
  assert.deepEqual(
    [2500, 3700, 4500].map((x) => winding(loops, { x, y: 1901 })),
    [0, 1, 0],
  );
});

test("a slanting edge comes out straight, and a room keeps its corners", () => {
  const [slant = []] = groundOf(({ x, y }) => y > 0.3 * x + 500).outline();
  const edge = slant.filter(({ x, y }) => x > 500 && x < 4600 && y < 3000);
  assert(edge.length > 10);
  for (const { x, y } of edge) assert(Math.abs(y - 0.3 * x - 500) < CELL / 4);
  const [room = []] = groundOf(({ y }) => y > 1024 && y < 2048).outline();
  for (const corner of ["0,1024", "5120,1024", "5120,2048", "0,2048"])
    assert(room.some(({ x, y }) => `${x},${y}` === corner));
});

test("scattered cells give loops that never overlap", () => {
  const loops = groundOf(noise).outline();
  assert.deepEqual(new Set(CELLS.map((cell) => winding(loops, cell))), new Set([0, 1]));
  assert.deepEqual(groundOf(() => false).outline(), []);
});

import assert from "node:assert/strict";
import { test } from "node:test";
import { isWalkable, snap, stopAtWalls } from "../src/client/index.js";
import { wall } from "./script.js";

const [west, east] = [
  { x: 0, y: 500 },
  { x: 2000, y: 500 },
];

test("snapping depends on size", () => {
  const snapped = [256, 1024, 2048, 3072].map((size) => snap({ x: 1100, y: 0 }, size).x);
  assert.deepEqual(snapped, [1280, 1536, 1024, 1536]);
});

test("touching a wall blocks: across it, at its end, along it and onto it", () => {
  for (const blocker of [
    wall(1000, 0, 1000, 900),
    wall(1000, 0, 1000, 500),
    wall(900, 500, 1100, 500),
    wall(2000, 0, 2000, 900),
  ]) {
    assert(!isWalkable([blocker], west, east));
  }
  assert(isWalkable([wall(1000, 0, 1000, 499), wall(2001, 500, 3000, 500)], west, east));
});

test("a token can step off a wall that passes through its centre, to either side", () => {
  const walls = [wall(1000, 0, 1000, 900)];
  assert([west, east].every((to) => isWalkable(walls, { x: 1000, y: 500 }, to)));
  assert(!isWalkable(walls, { x: 1000, y: 950 }, { x: 1000, y: 500 }));
});

test("open doors and passable walls block nothing, and a one-way wall blocks from its side", () => {
  assert(
    isWalkable(
      [wall(1000, 0, 1000, 900, { door: "open" }), wall(9, 0, 9, 900, { move: false })],
      west,
      east,
    ),
  );
  const southward = [wall(1000, 0, 1000, 900, { one_way: "left" })];
  assert.deepEqual(
    [isWalkable(southward, west, east), isWalkable(southward, east, west)],
    [true, false],
  );
});

test("a move stops short of a wall and slides along it", () => {
  const steps = stopAtWalls([wall(1000, 0, 1000, 9000)], west, { x: 2000, y: 2500 });
  assert.deepEqual(steps.at(-1), { x: 744, y: 2500 });
});

test("every step among random walls is walkable", () => {
  let seed = 1;
  const random = () => (seed = (seed * 48271) % 2147483647) % 8192;
  const walls = Array.from({ length: 12 }, () => wall(random(), random(), random(), random()));
  let [at, taken] = [{ x: 4000, y: 4000 }, 0];
  for (let i = 0; i < 3000; i++) {
    for (const step of stopAtWalls(walls, at, { x: random(), y: random() })) {
      assert(isWalkable(walls, at, step) && Number.isInteger(step.x + step.y));
      [at, taken] = [step, taken + 1];
    }
  }
  assert(taken > 1000);
});

import assert from "node:assert/strict";
import { test } from "node:test";
import { measure, type Rule, snap } from "../src/client/index.js";

const at = (column: number, row: number) => [512 + 1024 * column, 512 + 1024 * row] as const;

test("each rule counts diagonals in its own way, along the whole path", () => {
  const path = [at(0, 0), at(1, 1), at(2, 0), at(5, 4)];
  assert.equal(measure(path, {}, "straight").toFixed(3), (2 * Math.SQRT2 + 5).toFixed(3));
  assert.deepEqual([measure(path, {}, "chebyshev"), measure(path, {}, "alternating")], [6, 8]);
  assert.equal(measure([]), 0);
  assert.throws(() => measure(path, {}, "taxi" as Rule), RangeError);
});

test("hexes are counted, and a scene with no grid is measured straight", () => {
  const path = [
    { x: 512, y: 591 },
    { x: 1536, y: 2365 },
  ];
  assert.equal(measure(path, { grid: "hex-odd-r" }, "alternating"), 2);
  assert.equal(measure([at(0, 0), at(3, 4)], { grid: "none" }, "chebyshev"), 5);
});

test("snapping follows the scene's grid", () => {
  const point = { x: 1100, y: 1400 };
  assert.deepEqual(snap(point, 1024, { grid: "none" }), point);
  assert.deepEqual(snap(point, 1024, { grid_origin: [100, 10] }), { x: 612, y: 1546 });
  assert.deepEqual(snap(point, 1024, { grid: "hex-odd-r" }), { x: 1024, y: 1478 });
});

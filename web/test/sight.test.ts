import assert from "node:assert/strict";
import { test } from "node:test";
import type { Wall } from "../src/client/index.js";
import { sightOutline } from "../src/table/sight.js";
import { wall } from "./script.js";

const across = (x: number, more: Partial<Wall> = {}) => wall(x, -99999, x, 99999, more);

const CASES: Record<string, [Wall[], number]> = {
  "its range": [[], 5000],
  "the nearest wall": [[across(3000), across(1000)], 1000],
  "a wall past an open door and a window": [
    [across(500, { door: "open" }), across(700, { sight: "none" }), across(900)],
    900,
  ],
  "the second limited wall": [[3000, 1000, 2000].map((x) => across(x, { sight: "limited" })), 2000],
  "a wall past one that is clear from this near": [
    [across(500, { clear_within: 600 }), across(900, { clear_within: 600 })],
    900,
  ],
  "the blocking side of a one-way wall": [
    [across(500, { one_way: "left" }), across(900, { one_way: "right" })],
    900,
  ],
};

for (const [limit, [walls, reach]] of Object.entries(CASES)) {
  test(`the fog's outline ends at ${limit}`, () => {
    const outline = sightOutline(walls, { x: 0, y: 0 }, 5000);
    assert.equal(Math.round(Math.max(...outline.map(({ x }) => x))), reach);
  });
}

import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import { type Box, Ground, TileCache } from "../src/client/index.js";
import { Tiles } from "../src/client/tiles.js";
import { settle } from "./script.js";

/** A strip of eight tiles, each four squares wide. At `CLOSE`, level 0 suits. */
const LAYOUT = { width: 4096, height: 512, levels: 4, version: "1" };
const SCENE = { width: 32768, height: 4096 };
const CLOSE = 1 / 8;
const strip = (from: number, to: number): Box => ({
  ...SCENE,
  x: from * 4096,
  y: 0,
  width: (to - from) * 4096,
});
/** The top row is explored for this many tiles. */
const explored = (tiles: number) =>
  new Ground({ cell: 128, columns: 256, rows: 32, runs: [0, tiles * 32] });

function setUp(t: TestContext, spare?: number) {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const asked: { key: string; answer: (file: Blob) => void; fail: (error: Error) => void }[] = [];
  const download = (route: string) =>
    new Promise<Blob>((answer, fail) => asked.push({ key: route.slice(7), answer, fail }));
  const alive = new Set<Blob>();
  const cache = new TileCache({
    decode: (file) => Promise.resolve((alive.add(file), file)),
    release(file) {
      assert(alive.delete(file));
    },
    onChange: () => undefined,
    spare,
  });
  /** Answer all that is asked until nothing more is, and say what was. */
  async function serve(): Promise<string[]> {
    const keys = [];
    for (let next = asked.shift(); next; next = asked.shift()) {
      keys.push(next.key);
      next.answer(new Blob());
      await settle();
    }
    return keys.sort();
  }
  const tiles = (ground: Ground | null, version = "1") =>
    new Tiles({ ...LAYOUT, version }, SCENE, ground, download);
  const show = (of: Tiles, view: Box, scale = CLOSE) =>
    cache.show(of, view, scale).map(({ key }) => key);
  return { asked, alive, cache, serve, tiles, show };
}

test("the level follows the zoom, and the last tiles end with the scene", () => {
  const layout = { width: 1300, height: 600, levels: 3, version: "" };
  const tiles = new Tiles(layout, { width: 13000, height: 6000 }, null, () => assert.fail());
  assert.deepEqual(
    [9, 0.1, 0.05, 0.025, 1e-6].map((scale) => tiles.levelFor(scale)),
    [0, 0, 1, 2, 2],
  );
  const view = { x: 11000, y: 5500, width: 1e6, height: 1e6 };
  assert.deepEqual(tiles.covering(view, 0), [
    { key: "0/2/1", level: 0, x: 10240, y: 5120, width: 2760, height: 880 },
  ]);
  assert.deepEqual(tiles.covering({ ...view, x: 14000 }, 0), []);
});

test("only explored tiles are fetched, and again only where the ground changed", async (t) => {
  const { serve, tiles, show, cache } = setUp(t);
  show(tiles(explored(1.5)), strip(0, 8));
  assert.deepEqual(await serve(), ["0/0/0", "0/1/0", "3/0/0"]);
  assert.deepEqual(show(tiles(explored(1.75)), strip(0, 8)).sort(), ["0/0/0", "0/1/0"]);
  assert(!cache.isCurrent);
  assert.deepEqual([await serve(), cache.isCurrent], [["0/1/0"], true]);
  show(tiles(explored(1.75)), strip(0, 8));
  assert.deepEqual(await serve(), []);
  show(tiles(explored(1.75), "2"), strip(0, 8));
  assert.deepEqual(await serve(), ["0/0/0", "0/1/0"]);
});

test("ground at a tile's edge outdates its neighbour, whose fringe shows", async (t) => {
  const { serve, tiles, show } = setUp(t);
  show(tiles(explored(0.5)), strip(0, 8));
  await serve();
  show(tiles(explored(1)), strip(0, 8));
  assert.deepEqual(await serve(), ["0/0/0", "0/1/0", "3/0/0"]);
});

test("a tile that is outdated on its way is fetched once more", async (t) => {
  const { serve, tiles, show } = setUp(t);
  for (const reach of [1, 2, 3]) show(tiles(explored(reach)), strip(0, 8), 1e-6);
  assert.deepEqual(await serve(), ["3/0/0", "3/0/0"]);
});

test("other levels stand in until a tile comes", async (t) => {
  const { serve, tiles, show } = setUp(t);
  const all = tiles(null);
  show(all, strip(0, 1));
  await serve();
  assert.deepEqual(show(all, strip(0, 1), CLOSE / 2), ["3/0/0", "0/0/0"]);
  await serve();
  assert.deepEqual(show(all, strip(0, 1), CLOSE / 2), ["1/0/0"]);
});

test("a failed fetch is tried again, after a wait", async (t) => {
  const { asked, serve, tiles, show } = setUp(t);
  const all = tiles(null);
  show(all, strip(0, 8), 1e-6);
  asked.shift()?.fail(new Error("offline"));
  await settle();
  assert.deepEqual([show(all, strip(0, 8), 1e-6), await serve()], [[], []]);
  t.mock.timers.tick(8000);
  assert.deepEqual(await serve(), ["3/0/0"]);
});

test("fetches and memory are bounded, and clearing frees all", async (t) => {
  const { asked, alive, cache, serve, tiles, show } = setUp(t, 2);
  const all = tiles(null);
  for (let x = 0; x < 8; x++) {
    show(all, strip(x, x + 1));
    await serve();
    assert(alive.size <= 4);
  }
  show(all, strip(0, 8));
  assert.equal(asked.length, 4);
  cache.clear();
  await serve();
  assert.equal(alive.size, 0);
});

import { retryDelay } from "./connection.js";
import { distance } from "./geometry.js";
import type { Box } from "./model.js";
import type { Tile, Tiles } from "./tiles.js";

/** A browser opens six connections to a host, and the scene and the doors need some too. */
const MAX_FETCHES = 4;

export interface TileCacheOptions<Image> {
  /** Turn a tile's file into what you draw, as `createImageBitmap` does. */
  decode: (file: Blob) => Promise<Image>;
  /** Free an image that will not be drawn again. */
  release?: (image: Image) => void;
  /** A tile has arrived, so draw again. */
  onChange: () => void;
  /** How many tiles to keep besides those in view. Each takes up to 1 MB once decoded. */
  spare?: number;
}

interface Entry<Image> {
  tile: Tile;
  image?: Image;
  isOutdated: boolean;
  isFetching: boolean;
  /** The number of its latest fetch, or 0. */
  turn: number;
  failures: number;
  /** Set while it waits to be tried again. */
  retry?: ReturnType<typeof setTimeout>;
}

function overlap(a: Box, b: Box): boolean {
  return a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
}

function middle({ x, y, width, height }: Box) {
  return { x: x + width / 2, y: y + height / 2 };
}

/** Fetches the tiles that a view needs, and keeps each on show until its replacement has come. */
export class TileCache<Image> {
  /** Those wanted longest ago come first. */
  readonly #entries = new Map<string, Entry<Image>>();
  #tiles: Tiles | null = null;
  /** In the order in which to fetch them. */
  #wanted: Entry<Image>[] = [];
  #inView: Entry<Image>[] = [];
  #fetches = 0;
  #turns = 0;

  constructor(private readonly options: TileCacheOptions<Image>) {}

  /** Whether every tile of the last view has come, and is up to date. */
  get isCurrent(): boolean {
    return this.#inView.every((entry) => !entry.isOutdated && !entry.isFetching);
  }

  /** What to draw for this view, bottom first. `scale` is screen pixels to a raw unit. */
  show(tiles: Tiles | null, view: Box, scale: number): (Tile & { image: Image })[] {
    this.#follow(tiles);
    if (!tiles) return [];
    const away = (tile: Tile) => distance(middle(tile), middle(view));
    const inView = tiles
      .covering(view, tiles.levelFor(scale))
      .sort((a, b) => away(a) - away(b))
      .map((tile) => this.#use(tile));
    this.#inView = inView;
    const gaps = inView.filter((entry) => entry.image === undefined);
    // The top tile covers the whole scene, so it can stand in for any other.
    const top = gaps.length ? tiles.covering(view, tiles.layout.levels - 1) : [];
    this.#wanted = [...new Set([...top.map((tile) => this.#use(tile)), ...inView])];
    this.#forget(this.#entries.size - this.#wanted.length - (this.options.spare ?? 48));
    this.#fetchMore();
    const standIns = [...this.#entries.values()]
      .filter(({ tile }) =>
        gaps.some((gap) => gap.tile.level !== tile.level && overlap(gap.tile, tile)),
      )
      .sort((a, b) => Number(b.isOutdated) - Number(a.isOutdated) || b.tile.level - a.tile.level);
    return [...standIns, ...inView].flatMap(({ tile, image }) =>
      image === undefined ? [] : { ...tile, image },
    );
  }

  /** Free every tile, and stop fetching until the next `show`. */
  clear(): void {
    this.#forget(Infinity);
    this.#wanted = this.#inView = [];
    this.#tiles = null;
  }

  #follow(tiles: Tiles | null): void {
    const earlier = this.#tiles;
    if (tiles === earlier) return;
    if (earlier && tiles?.fits(earlier)) {
      const isOutdated = tiles.outdates(earlier);
      for (const entry of this.#entries.values()) entry.isOutdated ||= isOutdated(entry.tile);
    } else this.clear();
    this.#tiles = tiles;
  }

  #use(tile: Tile): Entry<Image> {
    const fresh = { tile, isOutdated: true, isFetching: false, turn: 0, failures: 0 };
    const entry = this.#entries.get(tile.key) ?? fresh;
    this.#entries.delete(tile.key);
    this.#entries.set(tile.key, entry);
    return entry;
  }

  #forget(count: number): void {
    for (const [key, entry] of [...this.#entries].slice(0, Math.max(0, count))) {
      this.#entries.delete(key);
      clearTimeout(entry.retry);
      this.#release(entry.image);
    }
  }

  #release(image: Image | undefined): void {
    if (image !== undefined) this.options.release?.(image);
  }

  #fetchMore(): void {
    const due = this.#wanted.filter((each) => each.isOutdated && !each.isFetching && !each.retry);
    // They take turns, or on a slow link a tile that keeps changing would starve the rest.
    due.sort((a, b) => a.turn - b.turn);
    for (const entry of due.slice(0, MAX_FETCHES - this.#fetches))
      if (this.#tiles) void this.#fetch(this.#tiles, entry);
  }

  async #fetch(tiles: Tiles, entry: Entry<Image>): Promise<void> {
    // Ground that is explored from now on outdates it again, as the answer may not have it.
    Object.assign(entry, { isOutdated: false, isFetching: true, turn: ++this.#turns });
    this.#fetches++;
    const image = await tiles
      .fetch(entry.tile)
      .then((file) => this.options.decode(file))
      .catch(() => undefined);
    this.#fetches--;
    entry.isFetching = false;
    if (this.#entries.get(entry.tile.key) !== entry) this.#release(image);
    else if (image === undefined) {
      entry.isOutdated = true;
      entry.retry = setTimeout(() => {
        entry.retry = undefined;
        this.#fetchMore();
      }, retryDelay(entry.failures++));
    } else {
      this.#release(entry.image);
      Object.assign(entry, { image, failures: 0 });
      this.options.onChange();
    }
    this.#fetchMore();
  }
}

import type { Ground } from "./ground.js";
import { type Box, SQUARE, type TileLayout } from "./model.js";

const TILE_PIXELS = 512;
/** A player's tiles may show the picture this far beyond the ground that they have explored. */
const FRINGE = SQUARE / 4;

/** Its box is the part of the scene that it is stretched over. */
export interface Tile extends Box {
  /** `level/column/row`, as in its route. */
  readonly key: string;
  readonly level: number;
}

/** A scene's picture as a pyramid of tiles, and what one viewer has explored of it. */
export class Tiles {
  constructor(
    readonly layout: TileLayout,
    private readonly scene: { readonly width: number; readonly height: number },
    private readonly explored: Ground | null,
    private readonly download: (route: string) => Promise<Blob>,
  ) {}

  /** The level whose pixels are nearest in size to the screen's, at `scale` pixels to a raw unit. */
  levelFor(scale: number): number {
    const { layout, scene } = this;
    // Going by area keeps the count of tiles on screen low even for a much stretched picture.
    const density = Math.sqrt((layout.width * layout.height) / (scene.width * scene.height));
    return Math.min(Math.max(Math.round(Math.log2(density / scale)), 0), layout.levels - 1);
  }

  /** The tiles of a level that meet the view, without those that have nothing explored. */
  covering(view: Box, level: number): Tile[] {
    const { layout, scene } = this;
    const spans = (from: number, length: number, pixels: number, extent: number) => {
      const side = (TILE_PIXELS * 2 ** level * extent) / pixels;
      const found = [];
      const end = Math.min(from + length, extent);
      for (let index = Math.max(0, Math.floor(from / side)); index * side < end; index++)
        if (index * TILE_PIXELS * 2 ** level < pixels && from < extent)
          found.push({ index, start: index * side, size: Math.min(side, extent - index * side) });
      return found;
    };
    const columns = spans(view.x, view.width, layout.width, scene.width);
    return spans(view.y, view.height, layout.height, scene.height)
      .flatMap((row) =>
        columns.map(({ index, start, size }) => {
          const key = `${level}/${index}/${row.index}`;
          return { key, level, x: start, y: row.start, width: size, height: row.size };
        }),
      )
      .filter((tile) => !this.explored || shows(tile, this.explored));
  }

  fetch(tile: Tile): Promise<Blob> {
    return this.download(`/tiles/${tile.key}`);
  }

  /** Whether the tiles of both have the same places in the scene. */
  fits({ layout, scene }: Tiles): boolean {
    const same = (a: typeof scene, b: typeof scene) => a.width === b.width && a.height === b.height;
    return same(layout, this.layout) && same(scene, this.scene);
  }

  /** A test for whether a tile that was fetched through `earlier` must be fetched again. */
  outdates(earlier: Tiles): (tile: Tile) => boolean {
    const [before, now] = [earlier.explored, this.explored];
    if (earlier.layout.version !== this.layout.version || !this.fits(earlier)) return () => true;
    if (!before || !now) return () => before !== now;
    const changed = now.difference(before);
    return (tile) => shows(tile, changed);
  }
}

function shows({ x, y, width, height }: Tile, ground: Ground): boolean {
  return ground.touches({
    x: x - FRINGE,
    y: y - FRINGE,
    width: width + 2 * FRINGE,
    height: height + 2 * FRINGE,
  });
}

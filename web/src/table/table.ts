import { Emitter } from "../client/emitter.js";
import { distance } from "../client/geometry.js";
import {
  type Entity,
  Motion,
  type Point,
  type Room,
  type Scene,
  type SceneMap,
  SQUARE,
  type Wall,
} from "../client/index.js";
import { el, oncePerFrame } from "../page/dom.js";
import { Notices } from "../page/notices.js";
import { Camera } from "./camera.js";
import { isDoorOn } from "./doors.js";
import { Floor } from "./floor.js";
import { Fog } from "./fog.js";
import { Pieces } from "./pieces.js";
import { Walls } from "./walls.js";

const PLAYER_SQUARE_PIXELS = 52;
/** A token stays this easy to hit, however far out the view is. */
const MIN_HIT_PIXELS = 12;
/** The fog waits this long for new ground's tiles, so that it lifts from all of it at once. */
const TILE_WAIT_MS = 400;

/** What the server says of an entity to the player through whose eyes the GM looks. */
export type Sighting = Pick<Entity, "id" | "name" | "owners" | "observed">;

/** A player through whose eyes the GM looks, and what the server says they see. */
export interface ViewAs {
  viewer: string;
  seen: ReadonlyMap<string, Sighting>;
  /** Null until it has come, and while they are in another scene. */
  map: SceneMap | null;
}

function isEyeOf(viewer: string, entity: Entity): boolean {
  return entity.observed || entity.owners.includes(viewer);
}

/** What is on the table, and drawing it. A frame is drawn only when something changed. */
export class Table extends Emitter<{ selection: [] }> {
  readonly notices = new Notices();
  readonly camera = new Camera(() => this.redrawAll());
  readonly motion: Motion;
  readonly pieces: Pieces;
  /** Takes the pointer and the keyboard. */
  readonly surface: HTMLElement;
  readonly element: HTMLElement;
  selection: ReadonlySet<string> = new Set();
  /** The selection box being drawn, on screen. */
  box: { from: Point; to: Point } | null = null;
  /** The paths of moves under review. */
  trails: ReadonlyMap<string, readonly Point[]> = new Map();
  viewAs: ViewAs | null = null;
  outlineWalls = false;
  /** The doors that the fog does not cover. */
  litDoors: readonly Wall[] = [];

  /** The map as the fog now shows it, which trails `map` while tiles are on their way. */
  shaded: SceneMap | null = null;

  readonly floor = new Floor(this.camera, () => {
    // While the fog waits, it hides what a tile adds, so only the last one is worth a frame.
    if (this.#waitingSince === null || this.floor.cache.isCurrent) this.redrawAll();
  });
  readonly #walls = new Walls(this.camera);
  readonly #fog = new Fog(this.camera);
  /** When the fog began to trail. */
  #waitingSince: number | null = null;
  readonly #calm = matchMedia("(prefers-reduced-motion: reduce)");
  #mapStale = true;
  #framed = { map: "", ownToken: false };

  constructor(
    readonly room: Room,
    readonly spectator: boolean,
  ) {
    super();
    this.motion = new Motion(room);
    this.pieces = new Pieces(this);
    this.surface = el(
      "div",
      {
        className: "surface",
        tabIndex: 0,
        role: "application",
        ariaLabel: "The table. Press ? for the keys.",
      },
      this.floor.element,
      this.#fog.element,
      this.#walls.element,
      this.pieces.element,
    );
    this.element = el("div", "table", this.surface, this.notices.banners, this.notices.toasts);
    new ResizeObserver(() => this.#measure()).observe(this.surface);
    for (const event of ["move", "entity", "lease"] as const) room.on(event, this.redraw);
    room.on("entity", (entity) => {
      if (!this.#framed.ownToken && !room.gm && isEyeOf(room.viewer, entity)) this.frameStart();
    });
    room.on("remove", (id) => {
      if (this.selection.has(id)) this.select([...this.selection].filter((other) => other !== id));
      this.redraw();
    });
    room.on("scene", (scene) => this.#showScene(scene));
    room.on("travel", () => {
      this.#framed.map = "";
      this.forgetMap();
    });
  }

  /** Whether tokens and doors ignore this user. */
  get isLookingOnly(): boolean {
    return this.spectator || this.viewAs !== null;
  }

  get map(): SceneMap | null {
    return this.viewAs ? this.viewAs.map : this.room.map;
  }

  get walls(): readonly Wall[] {
    return this.map?.scene.walls ?? [];
  }

  /** Those on show, bottom first: a small token lies on a large one. */
  entities(): Entity[] {
    const shown = [...this.room.entities.values()].flatMap((entity) => {
      if (!this.viewAs) return entity;
      const seen = this.viewAs.seen.get(entity.id);
      return seen
        ? { ...entity, name: seen.name, owners: seen.owners, observed: seen.observed }
        : [];
    });
    return shown.sort((a, b) => b.size - a.size);
  }

  selected(): Entity[] {
    return [...this.selection].flatMap((id) => this.room.entities.get(id) ?? []);
  }

  ownedBy(viewer: string): Entity[] {
    return [...this.room.entities.values()].filter((entity) => entity.owners.includes(viewer));
  }

  mayMove(entity: Entity): boolean {
    if (this.spectator) return false;
    return this.room.gm || entity.shared || entity.owners.includes(this.room.viewer);
  }

  positionOf(entity: Entity, now?: number): Point {
    return (
      (this.#calm.matches ? this.room.position(entity.id) : this.motion.position(entity.id, now)) ??
      entity
    );
  }

  entityAt(point: Point): Entity | undefined {
    const entities = this.entities();
    const away = (entity: Entity) => distance(this.positionOf(entity), point);
    const hits = entities.filter((entity) => away(entity) <= entity.size / 2);
    const near = entities.filter((entity) => away(entity) <= MIN_HIT_PIXELS / this.camera.scale);
    return (
      hits.findLast((entity) => this.mayMove(entity)) ??
      hits.at(-1) ??
      near.sort((a, b) => away(a) - away(b))[0]
    );
  }

  select(ids: Iterable<string>): void {
    this.selection = new Set(ids);
    this.emit("selection");
    this.redraw();
  }

  /** A player starts on a token that they own or see from, and anyone else on the whole map. */
  frameStart(): void {
    const { room, camera } = this;
    if (!room.scene) return;
    this.#measure();
    const own = room.gm
      ? undefined
      : (this.ownedBy(room.viewer)[0] ?? this.entities().find((entity) => entity.observed));
    this.#framed.ownToken = own !== undefined;
    camera.fit();
    if (own && (room.scene.fog || camera.squarePixels < PLAYER_SQUARE_PIXELS / 2)) {
      camera.lookAt(own, PLAYER_SQUARE_PIXELS / SQUARE);
    }
  }

  readonly redraw = oncePerFrame(() => this.#draw(performance.now()));

  redrawAll(): void {
    this.#mapStale = true;
    this.redraw();
  }

  /** One scene's or viewer's map must not lie under another's tokens, even for a frame. */
  forgetMap(): void {
    this.surface.classList.add("blank");
    this.floor.cache.clear();
    this.shaded = null;
    this.redrawAll();
  }

  #measure(): void {
    this.camera.resize(this.surface.clientWidth, this.surface.clientHeight);
  }

  #showScene(scene: Scene): void {
    this.camera.scene = scene;
    const map = [scene.width, scene.height].join();
    if (map !== this.#framed.map) this.frameStart();
    this.#framed.map = map;
    this.redrawAll();
  }

  #drawMap(map: SceneMap, now: number): void {
    const { scene, inSight } = map;
    this.floor.draw(map);
    this.#walls.draw(map, this.outlineWalls && !this.viewAs);
    this.litDoors = scene.walls.filter(
      (wall) => wall.door && (!inSight || isDoorOn(inSight, wall)),
    );
    const mayWait = this.shaded?.explored && this.shaded !== map && !this.floor.cache.isCurrent;
    if (mayWait && this.#waitingSince === null) {
      this.#waitingSince = now;
      setTimeout(() => this.redrawAll(), TILE_WAIT_MS + 10);
    }
    if (!mayWait || now - (this.#waitingSince ?? 0) >= TILE_WAIT_MS)
      [this.shaded, this.#waitingSince] = [map, null];
    this.#mapStale = false;
    this.#fog.draw(this.shaded ?? map);
  }

  #draw(now: number): void {
    const { map } = this;
    if (!map) return;
    if (this.#mapStale) this.#drawMap(map, now);
    this.pieces.draw(now);
    this.surface.classList.remove("blank");
    if (this.motion.isMoving(now) || this.pieces.isFading) this.redraw();
  }
}

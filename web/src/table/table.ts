import { Emitter } from "../client/emitter.js";
import { distance } from "../client/geometry.js";
import {
  type Entity,
  Motion,
  type Point,
  type Room,
  type Scene,
  SQUARE,
  type Wall,
} from "../client/index.js";
import { el, oncePerFrame } from "../page/dom.js";
import { Notices } from "../page/notices.js";
import { Camera } from "./camera.js";
import { type Eye, Fog } from "./fog.js";
import { Ground } from "./ground.js";
import { Pieces } from "./pieces.js";

const PLAYER_SQUARE_PIXELS = 52;
/** A token stays this easy to hit, however far out the view is. */
const MIN_HIT_PIXELS = 12;

/** What the server says of an entity to the player through whose eyes the GM looks. */
export type Sighting = Pick<Entity, "id" | "name" | "owners" | "observed">;

/** A player through whose eyes the GM looks, and the entities that the server says they see. */
export interface ViewAs {
  viewer: string;
  seen: ReadonlyMap<string, Sighting>;
}

function isEyeOf(viewer: string, entity: Entity): boolean {
  return entity.observed || entity.owners.includes(viewer);
}

function asPlayersKnowIt(wall: Wall): Wall {
  return wall.secret
    ? { ...wall, secret: false, door: wall.door === "open" ? "open" : null }
    : wall;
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

  readonly #ground = new Ground(this.camera);
  readonly #fog = new Fog(this.camera);
  readonly #calm = matchMedia("(prefers-reduced-motion: reduce)");
  #groundStale = true;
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
      ...this.#ground.elements,
      this.#fog.element,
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
      // The old scene's map must not lie under the new scene's tokens, even for a frame.
      this.surface.classList.add("travelling");
      this.#framed.map = "";
      void this.#ground.loadPicture(room);
    });
  }

  /** Whether tokens and doors ignore this user. */
  get isLookingOnly(): boolean {
    return this.spectator || this.viewAs !== null;
  }

  get walls(): readonly Wall[] {
    const walls = this.room.scene?.walls ?? [];
    return this.viewAs ? walls.map(asPlayersKnowIt) : walls;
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
    this.#groundStale = true;
    this.redraw();
  }

  #measure(): void {
    this.camera.resize(this.surface.clientWidth, this.surface.clientHeight);
  }

  #showScene(scene: Scene): void {
    this.camera.scene = scene;
    const map = [scene.width, scene.height].join();
    if (map !== this.#framed.map) this.frameStart();
    this.#framed.map = map;
    void this.notices.attempt(this.#ground.loadPicture(this.room));
    this.redrawAll();
  }

  /** Like the server, look and light from where each token is committed: a drag reveals nothing. */
  #look(scene: Scene, viewer: string | null): void {
    const from = (entity: Entity, range: number | null): Eye => ({
      ...(this.room.anchor(entity.id) ?? entity),
      range,
    });
    const entities = this.entities();
    const seeing = entities.filter(
      (entity) => viewer && isEyeOf(viewer, entity) && entity.sight !== 0,
    );
    const lights = !scene.dark
      ? []
      : [
          ...(scene.lights ?? []).map(({ x, y, radius }) => ({ x, y, range: radius })),
          ...entities.map((entity) => from(entity, entity.hidden ? 0 : entity.light)),
          ...seeing.map((entity) => from(entity, entity.darkvision)),
        ];
    const eyes = seeing.map((entity) => from(entity, entity.sight));
    this.#fog.look(
      scene,
      viewer,
      eyes,
      lights.filter(({ range }) => range),
    );
  }

  #draw(now: number): void {
    const { room } = this;
    if (!room.scene) return;
    if (this.#groundStale)
      this.#ground.draw(room.scene, this.walls, this.outlineWalls && !this.viewAs);
    const viewer = this.viewAs?.viewer ?? (room.gm ? null : room.viewer);
    const isMasked = room.scene.fog && (viewer !== null || room.scene.dark);
    this.#fog.element.hidden = !isMasked;
    if (isMasked) {
      this.#look(room.scene, viewer);
      if (this.#fog.draw(room.scene, this.#groundStale))
        this.litDoors = this.walls.filter(
          (wall) => wall.door && (!viewer || this.#fog.lights(wall)),
        );
    } else if (this.#groundStale) this.litDoors = this.walls.filter((wall) => wall.door);
    this.#groundStale = false;
    this.pieces.draw(now);
    this.surface.classList.remove("travelling");
    if (this.motion.isMoving(now) || this.pieces.isFading) this.redraw();
  }
}

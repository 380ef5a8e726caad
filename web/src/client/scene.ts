import { type Api, ApiError } from "./api.js";
import type { DoorChange } from "./codec.js";
import { retryDelay } from "./connection.js";
import { Ground } from "./ground.js";
import type { GroundRuns, Scene } from "./model.js";
import { Tiles } from "./tiles.js";

/** A fetch that hangs would hold up all later ones. Each failure allows this much longer. */
const ANSWER_MS = 20_000;

/** A scene as one viewer knows it at one moment, decoded for drawing. */
export interface SceneMap {
  readonly scene: Scene;
  /** Null if all of it is known. */
  readonly explored: Ground | null;
  /** Null if all of it is in sight. */
  readonly inSight: Ground | null;
  /** The part of `inSight` that needs no darkvision. Null unless the scene is dark. */
  readonly lit: Ground | null;
  /** Null if there is no picture. */
  readonly tiles: Tiles | null;
}

function withDoors(scene: Scene, changes: readonly DoorChange[]): Scene {
  const walls = [...scene.walls];
  for (const { wall: index, door } of changes) {
    const wall = walls[index];
    if (wall) walls[index] = { ...wall, door };
  }
  return { ...scene, walls };
}

function decode(runs: GroundRuns | null): Ground | null {
  return runs ? new Ground(runs) : null;
}

/** Keeps the scene, which comes over HTTP, in step with the doors, which come over the socket. */
export class SceneMirror {
  /** The scene that the socket watches. */
  id = "";
  map: SceneMap | null = null;
  /** The fetch that is under way, and what was heard during it. Its answer may be older. */
  #fetching: { doors: DoorChange[]; isOutdated: boolean } | null = null;
  #retry: ReturnType<typeof setTimeout> | undefined;

  /** With `viewer`, it is that player's scene, which only a GM may ask for. */
  constructor(
    private readonly api: Api,
    private readonly onChange: (map: SceneMap) => void,
    private readonly viewer?: string,
  ) {}

  /** The route, for this scene. */
  path(route: string, id = this.id): string {
    const query = new URLSearchParams({ scene: id, ...(this.viewer && { viewer: this.viewer }) });
    return `${route}${route.includes("?") ? "&" : "?"}${query.toString()}`;
  }

  /** Null if the scene has no picture, or by now has another. */
  async fetchPicture(): Promise<Blob | null> {
    const tag = this.map?.scene.picture;
    if (!tag) return null;
    const response = await this.api.fetch("GET", this.path("/picture"));
    const blob = await response.blob();
    const isWanted = response.headers.get("ETag")?.includes(tag) ?? true;
    return isWanted && this.map?.scene.picture === tag ? blob : null;
  }

  /** Start afresh, as after a snapshot. */
  watch(id: string): void {
    this.stop();
    if (id !== this.id) this.map = null;
    this.id = id;
    this.refresh();
  }

  /** Fetch the scene again. Any number of calls during a fetch cause one more after it. */
  refresh(): void {
    if (this.#fetching) this.#fetching.isOutdated = true;
    else void this.#fetch(0);
  }

  async #fetch(failures: number): Promise<void> {
    this.stop();
    const fetching = (this.#fetching = { doors: [], isOutdated: false as boolean });
    try {
      const response = await this.api.read(this.path("/scene"), ANSWER_MS * (failures + 1));
      const scene = (await response.json()) as Scene;
      if (this.#fetching !== fetching) return;
      // A player who has just travelled is given their new scene, before the socket says so.
      if (scene.scene !== this.id) throw new Error("the answer is about another scene");
      this.#fetching = null;
      if (fetching.isOutdated) this.refresh();
      // Even an outdated answer is shown, or a steady stream of changes would show nothing.
      this.onChange((this.map = this.#decode(withDoors(scene, fetching.doors))));
    } catch (error) {
      if (this.#fetching !== fetching) return;
      this.#fetching = null;
      // The socket reports a refusal too: it closes, or brings another scene.
      const refused = error instanceof ApiError && [401, 403, 404].includes(error.status);
      if (refused && !fetching.isOutdated) return;
      this.#retry = setTimeout(() => void this.#fetch(failures + 1), retryDelay(failures));
    }
  }

  #decode(scene: Scene): SceneMap {
    const explored = decode(scene.explored);
    const download = async (route: string) =>
      (await this.api.read(this.path(route, scene.scene), ANSWER_MS)).blob();
    const tiles = scene.tiles ? new Tiles(scene.tiles, scene, explored, download) : null;
    return { scene, explored, inSight: decode(scene.in_sight), lit: decode(scene.lit), tiles };
  }

  applyDoors(changes: readonly DoorChange[]): void {
    this.#fetching?.doors.push(...changes);
    if (this.map)
      this.onChange((this.map = { ...this.map, scene: withDoors(this.map.scene, changes) }));
  }

  stop(): void {
    clearTimeout(this.#retry);
    this.#fetching = null;
  }
}

import { type Api, ApiError } from "./api.js";
import type { DoorChange } from "./codec.js";
import { retryDelay } from "./connection.js";
import type { Scene } from "./model.js";

function withDoors(scene: Scene, changes: readonly DoorChange[]): Scene {
  const walls = [...scene.walls];
  for (const { wall: index, door } of changes) {
    const wall = walls[index];
    if (wall) walls[index] = { ...wall, door };
  }
  return { ...scene, walls };
}

/** Keeps the scene, which comes over HTTP, in step with the doors, which come over the socket. */
export class SceneMirror {
  /** The scene that the socket watches. */
  id = "";
  scene: Scene | null = null;
  /** The doors heard during the fetch that is under way; its answer may be older than they are. */
  #overtaking: DoorChange[] | null = null;
  #retry: ReturnType<typeof setTimeout> | undefined;

  constructor(
    private readonly api: Api,
    private readonly onChange: (scene: Scene) => void,
  ) {}

  /** The route, for this scene. */
  path(route: string): string {
    return `${route}${route.includes("?") ? "&" : "?"}scene=${encodeURIComponent(this.id)}`;
  }

  /** Null if the scene has no picture, or by now has another. */
  async fetchPicture(): Promise<Blob | null> {
    const digest = this.scene?.picture;
    if (!digest) return null;
    const response = await this.api.fetch("GET", this.path("/picture"));
    const blob = await response.blob();
    const isWanted = response.headers.get("ETag")?.includes(digest) ?? true;
    return isWanted && this.scene?.picture === digest ? blob : null;
  }

  async fetch(failures = 0): Promise<void> {
    this.stop();
    const overtaking = (this.#overtaking = []);
    try {
      const scene = await this.api.call<Scene>("GET", this.path("/scene"));
      if (this.#overtaking !== overtaking) return;
      // A player who has just travelled is given their new scene, before the socket says so.
      if (scene.scene !== this.id) throw new Error("the answer is about another scene");
      this.#overtaking = null;
      this.onChange((this.scene = withDoors(scene, overtaking)));
    } catch (error) {
      // The socket reports a refusal too: it closes, or brings another scene.
      const refused = error instanceof ApiError && [401, 403, 404].includes(error.status);
      if (this.#overtaking !== overtaking || refused) return;
      this.#retry = setTimeout(() => void this.fetch(failures + 1), retryDelay(failures));
    }
  }

  applyDoors(changes: readonly DoorChange[]): void {
    this.#overtaking?.push(...changes);
    if (this.scene) this.onChange((this.scene = withDoors(this.scene, changes)));
  }

  stop(): void {
    clearTimeout(this.#retry);
    this.#overtaking = null;
  }
}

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
  scene: Scene | null = null;
  /** The doors heard during the fetch that is under way; its answer may be older than they are. */
  #overtaking: DoorChange[] | null = null;
  #retry: ReturnType<typeof setTimeout> | undefined;

  constructor(
    private readonly api: Api,
    private readonly onChange: (scene: Scene) => void,
  ) {}

  async fetch(failures = 0): Promise<void> {
    this.stop();
    const overtaking = (this.#overtaking = []);
    try {
      const scene = await this.api.call<Scene>("GET", "/scene");
      if (this.#overtaking !== overtaking) return;
      this.#overtaking = null;
      this.onChange((this.scene = withDoors(scene, overtaking)));
    } catch (error) {
      // A refusal closes the socket too, and that is where it is reported.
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

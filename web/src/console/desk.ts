import { Emitter } from "../client/emitter.js";
import type { GridSettings, Room } from "../client/index.js";
import type { Hand } from "../table/hand.js";
import type { Table } from "../table/table.js";

export interface Viewer {
  id: string;
  name: string;
  role: "spectator" | "player" | "gm" | "admin";
  revoked: boolean;
  connections: number;
}

export interface SceneSummary extends GridSettings {
  id: string;
  name: string;
}

/** In the order in which people are listed. */
const ROLES = { player: "player", spectator: "spectator", gm: "GM", admin: "GM" };

/** A tab of the console. */
export interface Panel {
  element: HTMLElement;
  /** Bring it up to date. Called at most once a frame, and only while it is on show. */
  update: () => void;
}

/**
 * Wrap a read so that one is under way at most, and a call made meanwhile causes one more.
 * A failure is dropped: the connection status reports an outage, and the next read mends it.
 */
export function oneAtATime(read: () => Promise<void>): () => void {
  let [running, again] = [false, false];
  const run = () => {
    again = running;
    if (running) return;
    running = true;
    void read()
      .catch(() => undefined)
      .finally(() => {
        running = false;
        if (again) run();
      });
  };
  return run;
}

/** What the console's panels share: the table, the people, and a way to change the room. */
export class Desk extends Emitter<{ change: []; edit: [] }> {
  readonly room: Room;
  viewers: readonly Viewer[] = [];
  scenes: ReadonlyMap<string, SceneSummary> = new Map();
  /** How many moves await approval, in all scenes. */
  movesWaiting = 0;
  /** Kept after they leave, for the timeline. */
  readonly #names = new Map<string, string>();

  constructor(
    readonly table: Table,
    readonly hand: Hand,
  ) {
    super();
    this.room = table.room;
    for (const event of ["entity", "remove", "scene", "paused"] as const)
      this.room.on(event, this.changed);
    table.on("selection", this.changed);
    this.on("edit", this.readViewers);
    this.on("edit", this.#readScenes);
    this.room.on("snapshot", this.edited);
    this.edited();
  }

  readonly changed = () => this.emit("change");

  /** Something other than a position may have changed, perhaps in a scene that is not on show. */
  readonly edited = () => this.emit("edit");

  readonly #readScenes = oneAtATime(async () => {
    const { scenes } = await this.room.api.call<{ scenes: SceneSummary[] }>("GET", "/scenes");
    this.scenes = new Map(scenes.map((scene) => [scene.id, scene]));
    this.changed();
  });

  readonly readViewers = oneAtATime(async () => {
    const { viewers } = await this.room.api.call<{ viewers: Viewer[] }>("GET", "/viewers");
    const rank = ({ role, revoked }: Viewer) =>
      Object.keys(ROLES).indexOf(role) + (revoked ? 10 : 0);
    this.viewers = viewers.sort((a, b) => rank(a) - rank(b) || a.name.localeCompare(b.name));
    for (const { id, name, role } of this.viewers)
      this.#names.set(id, name || `Unnamed ${ROLES[role]}`);
    this.changed();
  });

  get players(): Viewer[] {
    return this.viewers.filter((viewer) => viewer.role === "player" && !viewer.revoked);
  }

  nameOfViewer(id: string): string {
    return id === this.room.viewer ? "You" : (this.#names.get(id) ?? "Someone");
  }

  nameOfScene(id: string): string {
    return this.scenes.get(id)?.name || (id === "main" ? "Main scene" : id);
  }

  async showScene(id: string): Promise<void> {
    await this.table.notices.attempt(this.room.watch(id));
  }

  /** Call the API. On a refusal, say why, put the controls back as they were, and give undefined. */
  async order<Reply = object>(
    method: string,
    path: string,
    body?: unknown,
  ): Promise<Reply | undefined> {
    const reply = await this.table.notices.attempt(this.room.api.call<Reply>(method, path, body));
    if (reply === undefined) this.changed();
    return reply;
  }

  /** Select a token and bring it into view. */
  async point(id: string, scene = this.room.sceneId): Promise<void> {
    if (scene !== this.room.sceneId) await this.showScene(scene);
    const at = this.room.position(id);
    if (!at) return;
    this.table.select([id]);
    this.table.camera.reveal(at);
  }
}

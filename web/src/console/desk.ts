import { Emitter } from "../client/emitter.js";
import type { Room } from "../client/index.js";
import type { Hand } from "../table/hand.js";
import type { Table } from "../table/table.js";

export interface Viewer {
  id: string;
  name: string;
  role: "player" | "gm" | "admin";
  revoked: boolean;
  connections: number;
}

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
export class Desk extends Emitter<{ change: [] }> {
  readonly room: Room;
  viewers: readonly Viewer[] = [];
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
    this.room.on("snapshot", this.readViewers);
    this.readViewers();
  }

  readonly changed = () => this.emit("change");

  readonly readViewers = oneAtATime(async () => {
    const { viewers } = await this.room.api.call<{ viewers: Viewer[] }>("GET", "/viewers");
    const rank = ({ role, revoked }: Viewer) => (revoked ? 2 : role === "player" ? 0 : 1);
    this.viewers = viewers.sort((a, b) => rank(a) - rank(b) || a.name.localeCompare(b.name));
    for (const { id, name, role } of this.viewers)
      this.#names.set(id, name || `Unnamed ${role === "player" ? role : "GM"}`);
    this.changed();
  });

  get players(): Viewer[] {
    return this.viewers.filter((viewer) => viewer.role === "player" && !viewer.revoked);
  }

  nameOfViewer(id: string): string {
    return id === this.room.viewer ? "You" : (this.#names.get(id) ?? "Someone");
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
  point(id: string): void {
    const at = this.room.position(id);
    if (!at) return;
    this.table.select([id]);
    this.table.camera.reveal(at);
  }
}

import { Api, ApiError, type TokenSource } from "./api.js";
import { decodeMessage, type Delta, type Message, type Snapshot } from "./codec.js";
import { type Closure, Connection } from "./connection.js";
import { Drag, type DragOptions } from "./drag.js";
import { Emitter } from "./emitter.js";
import { samePoint } from "./geometry.js";
import { snap } from "./grid.js";
import type { Lease, LeaseState } from "./lease.js";
import { Leases } from "./leases.js";
import type { Entity, Point, Scene, Wall } from "./model.js";
import { type SceneMap, SceneMirror } from "./scene.js";

export interface RoomOptions {
  /** The server's http or https address, with its path prefix if it has one. */
  url: string | URL;
  room: string;
  token: TokenSource;
  /** The scene to watch. A player gets it only if they own or observe an entity there. */
  scene?: string;
  /** For Node.js 20, which has none of its own: the class from the `ws` package. */
  WebSocket?: unknown;
}

export type Status = "connecting" | "live" | "reconnecting" | "closed";

/**
 * `appeared`: it is new to this client. `local`: this client drags it. `remote`: another does.
 * `returned`: a drag was refused, cancelled or ended. `settled`: any other change of place.
 */
export type MoveCause = "appeared" | "local" | "remote" | "returned" | "settled";

export interface Move extends Point {
  id: string;
  cause: MoveCause;
}

export interface RoomEvents {
  status: [status: Status];
  /** The whole world was sent again. The differences were emitted first. */
  snapshot: [];
  /** An entity appeared, or changed in more than a dragged position. */
  entity: [entity: Entity];
  /** It was deleted or went out of sight; the server does not say which. */
  remove: [id: string];
  /** Draw it here. */
  move: [move: Move];
  /** One of this client's leases changed state. */
  lease: [id: string, state: LeaseState];
  paused: [paused: boolean];
  scene: [scene: Scene];
  /** The connection now watches another scene. `scene` is null until the next `scene` event. */
  travel: [sceneId: string];
  tick: [tick: number];
}

/** A connection to one room, and a mirror of what this viewer may see of it. */
export class Room extends Emitter<RoomEvents> {
  readonly api: Api;
  /** Resolves on the first snapshot. Rejects if the room closes before it. */
  readonly ready: Promise<this>;
  status: Status = "connecting";
  /** Why the connection was last lost. */
  closure: Closure | null = null;
  viewer = "";
  gm = false;
  paused = false;
  tick = 0;
  tickHz = 20;
  leaseTicks = 40;

  readonly #entities = new Map<string, Entity>();
  readonly #anchors = new Map<string, Point>();
  /** Where each was last said to be drawn. */
  readonly #shown = new Map<string, Point>();
  /** Where our ended leases left their entities, until the next delta has the final word. */
  readonly #resting = new Map<string, Point>();
  readonly #leases = new Leases((bytes) => this.#connection.send(bytes));
  readonly #scene: SceneMirror;
  readonly #connection: Connection;
  #size = { width: 0, height: 0 };
  /** The scene that the next socket asks for. */
  #wanted: string | undefined;
  /** A call of `watch` that is waiting for this client's drops to be answered. */
  #switchTo: string | undefined;

  constructor({ url, room, token, scene, WebSocket: Socket = globalThis.WebSocket }: RoomOptions) {
    super();
    this.#wanted = scene;
    if (!Socket) throw new TypeError("there is no WebSocket here: pass the WebSocket option");
    const { origin, pathname } = new URL(url);
    const base = origin + pathname.replace(/\/$/, "");
    const path = `rooms/${encodeURIComponent(room)}`;
    this.api = new Api(`${base}/api/${path}`, token);
    this.#scene = new SceneMirror(this.api, ({ scene }) => this.emit("scene", scene));
    this.ready = this.#nextSnapshot();
    this.ready.catch(() => undefined); // Awaiting it is optional.
    this.#connection = new Connection({
      url: `${base.replace(/^http/, "ws")}/${path}/ws`,
      scene: () => this.#wanted,
      token: () => this.api.token(),
      refreshes: typeof token !== "string",
      WebSocket: Socket as typeof WebSocket,
      onMessage: (bytes) => this.#hear(decodeMessage(bytes)),
      onLost: (closure, final) => this.#lose(closure, final),
    });
  }

  get entities(): ReadonlyMap<string, Entity> {
    return this.#entities;
  }

  /** The id of the scene that `entities` are in. It is "" before the first snapshot. */
  get sceneId(): string {
    return this.#scene.id;
  }

  /** The walls and settings. Null at first and after `travel`, until a `scene` event. */
  get scene(): Scene | null {
    return this.map?.scene ?? null;
  }

  /** `scene` with its grounds and tiles decoded. It is a new object at each `scene` event. */
  get map(): SceneMap | null {
    return this.#scene.map;
  }

  /** Where to draw an entity: as the server shows it, or ahead of that while we drag it. */
  position(id: string): Point | undefined {
    return this.#shown.get(id);
  }

  /** Where it is committed. Unknown for an entity that was already held when first seen. */
  anchor(id: string): Point | undefined {
    return this.#leases.of(id).at(-1)?.anchor ?? this.#anchors.get(id);
  }

  /** The state of this client's lease on an entity, if it has or wants one. */
  lease(id: string): LeaseState | undefined {
    return this.#leases.of(id).at(-1)?.state;
  }

  /** Start dragging. The entities follow at once, and go back if the server refuses. */
  drag(ids: string | Iterable<string>, options: DragOptions = {}): Drag {
    const { force = false, wait = false, stopAtWalls = !this.gm } = options;
    const within = (value: number, limit: number) => Math.min(Math.max(value, 0), limit);
    return new Drag([...new Set(typeof ids === "string" ? [ids] : ids)], {
      force,
      wait,
      walls: () => (stopAtWalls && this.scene?.walls) || [],
      position: (id) => this.position(id),
      clamp: ({ x, y }) => ({ x: within(x, this.#size.width), y: within(y, this.#size.height) }),
      snap: (id, point) => snap(point, this.#entities.get(id)?.size, this.scene),
      send: (lease, verb) => this.#leases.send(lease, verb),
      notify: (lease) => this.#leaseChanged(lease),
      begin: (lease) => {
        const entity = this.#entities.get(lease.id);
        if (this.status !== "live") lease.end("offline");
        else if (!entity) lease.end("unknown-entity");
        else this.#leases.begin(lease, entity);
      },
      moved: (leases, cause) => {
        for (const { id } of leases) this.#show(id, cause);
        if (this.status === "live") this.#leases.flush();
      },
    });
  }

  /**
   * Watch another scene. Drags are cancelled, and drops are answered first.
   * `sceneId` then says which scene the server gave.
   */
  async watch(scene: string): Promise<void> {
    if (this.status === "live" && scene === this.sceneId && !this.#switchTo) return;
    this.#switchTo = scene;
    for (const lease of this.#leases.all()) if (lease.isSteered) lease.cancel();
    this.#leases.flush();
    this.#switchIfIdle();
    do await this.#nextSnapshot();
    while (this.#isSwitching);
  }

  /** A route of the HTTP API, such as `/walls`, for the scene that is watched. */
  inScene(route: string): string {
    return this.#scene.path(route);
  }

  /** The watched scene's picture. Null if it has none, or if it changed during the download. */
  fetchPicture(): Promise<Blob | null> {
    return this.#scene.fetchPicture();
  }

  /** Change a wall by its id or its index in `scene.walls`, as in `changeWall(3, {door: "open"})`. */
  async changeWall(wall: number | string, changes: Partial<Wall>): Promise<object> {
    // A player's list grows as they explore, so an index could name another wall on arrival.
    const name = typeof wall === "number" ? (this.scene?.walls[wall]?.id ?? wall) : wall;
    try {
      return await this.api.call("PATCH", this.inScene(`/walls/${name}`), changes);
    } catch (error) {
      // A player learns that a door is locked by being refused.
      if (error instanceof ApiError && this.status === "live") this.#scene.refresh();
      throw error;
    }
  }

  /**
   * For a GM: follow the watched scene as that player knows it. The listener is given null
   * after `travel`. Returns a function that stops following.
   */
  followMapOf(viewer: string, listener: (map: SceneMap | null) => void): () => void {
    const mirror = new SceneMirror(this.api, listener, viewer);
    let askedAt = this.tick;
    const refresh = () => {
      askedAt = this.tick;
      mirror.refresh();
    };
    const stops = [
      ...(["entity", "remove", "scene"] as const).map((event) => this.on(event, refresh)),
      // Nothing tells a GM that a player has found a door locked.
      this.on("tick", (tick) => Math.abs(tick - askedAt) >= 2 * this.tickHz && refresh()),
      this.on("travel", () => listener(null)),
      this.on("snapshot", () => mirror.watch(this.sceneId)),
      this.on("status", (status) => status !== "live" && mirror.stop()),
      () => mirror.stop(),
    ];
    if (this.status === "live") mirror.watch(this.sceneId);
    return () => stops.forEach((stop) => stop());
  }

  /** Disconnect for good. Any lease runs on until it expires. */
  close(): void {
    this.#connection.close();
  }

  get #isSwitching(): boolean {
    return this.#switchTo !== undefined || this.status !== "live";
  }

  #switchIfIdle(): void {
    if (this.#switchTo === undefined || this.status !== "live") return;
    if (this.#leases.all().some(({ state }) => state !== "review")) return;
    [this.#wanted, this.#switchTo] = [this.#switchTo, undefined];
    this.#connection.reopen();
    this.#setStatus("connecting");
  }

  #nextSnapshot(): Promise<this> {
    return new Promise((resolve, reject) => {
      const settle = () => {
        for (const stop of stops) stop();
        if (this.status === "closed")
          reject(new Error(this.closure?.reason || "the room was closed"));
        else resolve(this);
      };
      const stops = [
        this.on("snapshot", settle),
        this.on("status", (status) => status === "closed" && settle()),
      ];
      if (this.status === "closed") settle();
    });
  }

  #hear(message: Message | null): void {
    switch (message?.kind) {
      case "snapshot":
        this.#hearSnapshot(message);
        break;
      case "delta":
        this.#hearDelta(message);
        break;
      case "positions":
        for (const { id, x, y } of message.rows) {
          const entity = this.#entities.get(id);
          if (entity) this.#entities.set(id, { ...entity, x, y });
          this.#resting.delete(id);
          this.#show(id, "remote");
        }
        return;
      case "answer": {
        const holder = this.#entities.get(message.entity)?.holder;
        this.#leases.hearAnswer(message, holder === this.viewer);
        // The next tick will say that the ground in sight has changed, but asking now is sooner.
        if (message.finalised && this.map?.inSight) this.#scene.refresh();
        // A selection's grants come one by one; its positions wait to go together.
        if (this.#leases.all().some((lease) => lease.state === "asking")) return;
        break;
      }
      case "revoked":
        this.#leases.hearRevoked(message);
    }
    this.#leases.flush();
    this.#switchIfIdle();
  }

  #hearSnapshot(snapshot: Snapshot): void {
    const { viewer, gm, tickHz, leaseTicks, width, height } = snapshot;
    Object.assign(this, { viewer, gm, tickHz, leaseTicks });
    this.#size = { width, height };
    const travelled = this.sceneId !== "" && this.sceneId !== snapshot.scene;
    // A reconnect must come back to this scene, although a player's tokens may be in several.
    this.#wanted = snapshot.scene;
    this.#scene.watch(snapshot.scene);
    // An entity that came along appears afresh, or it would glide from its place in the old scene.
    const present = new Set(travelled ? [] : snapshot.entities.map((entity) => entity.id));
    const removed = [...this.#entities.keys()].filter((id) => !present.has(id));
    const earlier = this.#leases.all();
    const late = snapshot.tick - this.tick > leaseTicks;
    this.#anchors.clear();
    this.#apply({ ...snapshot, upserts: snapshot.entities, removed });
    if (this.status === "live") {
      for (const lease of earlier) if (lease.state === "held") lease.end("forced", null, "scene");
    } else this.#leases.resume(this.#entities, viewer, late);
    this.#setStatus("live");
    if (travelled) this.emit("travel", this.sceneId);
    this.emit("snapshot");
  }

  #hearDelta(delta: Delta): void {
    const pausing = delta.paused && !this.paused;
    this.#apply(delta);
    if (delta.doors.length) this.#scene.applyDoors(delta.doors);
    if (delta.sceneChanged) this.#scene.refresh();
    const changed = new Set(delta.upserts.map((entity) => entity.id));
    for (const lease of this.#leases.all()) {
      const entity = this.#entities.get(lease.id);
      lease.hearTick(this, entity, pausing || changed.has(lease.id));
    }
    this.emit("tick", this.tick);
  }

  #apply({
    tick,
    upserts,
    removed,
    paused,
  }: Pick<Delta, "tick" | "upserts" | "removed" | "paused">) {
    this.tick = tick;
    this.#leases.startTick();
    const rested = [...this.#resting.keys()];
    this.#resting.clear();
    for (const id of removed) {
      for (const known of [this.#entities, this.#anchors, this.#shown]) known.delete(id);
      this.emit("remove", id);
    }
    for (const entity of upserts) {
      this.#entities.set(entity.id, entity);
      if (!entity.holder) this.#anchors.set(entity.id, { x: entity.x, y: entity.y });
      this.emit("entity", entity);
      this.#show(entity.id, entity.returned ? "returned" : entity.holder ? "remote" : "settled");
    }
    for (const id of rested) this.#show(id, "settled");
    if (paused !== this.paused) this.emit("paused", (this.paused = paused));
  }

  #leaseChanged(lease: Lease): void {
    const { id, state, result, restingPlace } = lease;
    if (state === "ended") this.#leases.forget(lease);
    if (restingPlace && this.#entities.has(id)) {
      this.#resting.set(id, restingPlace);
      this.#anchors.set(id, restingPlace);
    }
    this.#show(id, state === "waiting" || (result && result !== "saved") ? "returned" : "settled");
    this.emit("lease", id, state);
  }

  #show(id: string, cause: MoveCause): void {
    const entity = this.#entities.get(id);
    if (!entity) return;
    const { x, y } = this.#leases.of(id).at(-1)?.position ?? this.#resting.get(id) ?? entity;
    const before = this.#shown.get(id);
    if (before && samePoint(before, { x, y })) return;
    this.#shown.set(id, { x, y });
    this.emit("move", { id, x, y, cause: before ? cause : "appeared" });
  }

  #lose(closure: Closure, final: boolean): void {
    this.closure = closure;
    this.#scene.stop();
    if (final) this.#setStatus("closed");
    else if (this.status === "live") this.#setStatus("reconnecting");
    for (const lease of final ? this.#leases.all() : [])
      lease.end("offline", lease.anchor, lease.granted ? "unknown" : null);
  }

  #setStatus(status: Status): void {
    if (status !== this.status) this.emit("status", (this.status = status));
  }
}

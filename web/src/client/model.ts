/** Raw units in one grid square. */
export const SQUARE = 1024;

/** In raw units, y down. */
export interface Point {
  readonly x: number;
  readonly y: number;
}

/** In raw units, from its top left corner. */
export interface Box extends Point {
  readonly width: number;
  readonly height: number;
}

/** An entity as the server last showed it. `x` and `y` are its centre. */
export interface Entity extends Point {
  readonly id: string;
  readonly name: string;
  readonly size: number;
  /** How far it sees; null is unlimited. */
  readonly sight: number | null;
  readonly owners: readonly string[];
  readonly shared: boolean;
  readonly hidden: boolean;
  readonly locked: boolean;
  /** Null if it is free, or if it has an alias and this viewer may not know who holds it. */
  readonly holder: string | null;
  readonly holderName: string;
  /** Its holder dropped it, and the move waits for the GM. */
  readonly inReview: boolean;
  /** Its last lease expired or was forced. */
  readonly returned: boolean;
  /** The host application's value. */
  readonly data: unknown;
  /** This viewer could move it, but it is not its turn. */
  readonly outOfTurn: boolean;
  /** This viewer sees from it without owning it. */
  readonly observed: boolean;
  /** The radius that it lights. */
  readonly light: number;
  /** Only GMs and its owners are sent the rest, and `gmData` only GMs. Others get the defaults. */
  readonly darkvision: number;
  readonly observers: readonly string[];
  readonly visibleTo: readonly string[];
  /** The name that everyone else is told. */
  readonly alias: string | null;
  readonly ownerData: unknown;
  readonly gmData: unknown;
}

export type Door = "open" | "closed" | "locked";

/** A wall, with the keys of the room document. */
export interface Wall {
  /** A player is told only the ids of doors. */
  readonly id?: string | null;
  readonly a: readonly [number, number];
  readonly b: readonly [number, number];
  readonly sight: "block" | "limited" | "none";
  readonly move: boolean;
  readonly door: Door | null;
  readonly secret: boolean;
  readonly one_way?: "left" | "right";
  readonly clear_within?: number;
  readonly clear_beyond?: number;
}

export type GridKind = "square" | "none" | `hex-${"odd" | "even"}-${"r" | "q"}`;

export interface Light extends Point {
  readonly radius: number;
}

/** `runs` counts cells in reading order: some that are out, some that are in, and so on. */
export interface GroundRuns {
  readonly cell: number;
  readonly columns: number;
  readonly rows: number;
  readonly runs: readonly number[];
}

/** A picture's size in pixels at level 0. Each level halves it, and the last is a single tile. */
export interface TileLayout {
  readonly width: number;
  readonly height: number;
  readonly levels: number;
  /** It changes when the picture is replaced. */
  readonly version: string;
}

/** A scene and the room's settings, with the keys of `GET /scene`. */
export interface Scene {
  /** Its id. */
  readonly scene: string;
  /** The room's name. */
  readonly name: string;
  readonly width: number;
  readonly height: number;
  readonly fog: boolean;
  readonly review: boolean;
  readonly walls: readonly Wall[];
  /** A tag that changes with the picture, if there is one. A player's changes as they explore. */
  readonly picture: string | null;
  /** Whether players know only what they have explored. */
  readonly map: "explored" | "open";
  /** `room.map` has these four decoded. */
  readonly tiles: TileLayout | null;
  readonly explored: GroundRuns | null;
  readonly in_sight: GroundRuns | null;
  readonly lit: GroundRuns | null;
  readonly grid: GridKind;
  readonly grid_origin: readonly [number, number];
  readonly dark: boolean;
  readonly shared_sight: boolean;
  /** Only a GM is sent the rest. */
  readonly scene_name?: string;
  readonly lights?: readonly Light[];
  readonly turn?: readonly string[] | null;
}

/** Why the server refused a command. `refused` stands for a cause newer than this client. */
export type Rejection =
  | "held"
  | "not-ready"
  | "unknown-entity"
  | "not-holder"
  | "forbidden"
  | "not-your-turn"
  | "paused"
  | "locked"
  | "blocked"
  | "too-many"
  | "not-saved"
  | "refused";

/** Why a lease ended. `unknown` stands for a cause that was not heard, or is newer than this client. */
export type Cause =
  | "unknown"
  | "expired"
  | "saved"
  | "approved"
  | "stopped-short"
  | "unseen-wall"
  | "overridden"
  | "refused"
  | "paused"
  | "turn"
  | "other-connection"
  | "entity-moved"
  | "entity-edited"
  | "entity-gone"
  | "scene"
  | "review-off"
  | "access-revoked"
  | "blocked"
  | "not-saved"
  | "group"
  | "shutdown";

/** How one entity's part in a drag ended. Only `saved` leaves it in a new place. */
export type Result =
  "saved" | "cancelled" | "superseded" | "expired" | "forced" | "offline" | Rejection;

/** Raw units in one grid square. */
export const SQUARE = 1024;

/** In raw units, y down. */
export interface Point {
  readonly x: number;
  readonly y: number;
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
  readonly holder: string | null;
  readonly holderName: string;
  /** Its holder dropped it, and the move waits for the GM. */
  readonly inReview: boolean;
  /** Its last lease expired or was forced. */
  readonly returned: boolean;
  /** The host application's value. */
  readonly data: unknown;
}

export type Door = "open" | "closed" | "locked";

/** A wall, with the keys of the room document. */
export interface Wall {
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

export interface Scene {
  readonly name: string;
  readonly width: number;
  readonly height: number;
  readonly fog: boolean;
  readonly review: boolean;
  readonly walls: readonly Wall[];
  /** The picture's SHA-256, if there is one. */
  readonly picture: string | null;
}

/** Why the server refused a command. `refused` stands for a cause newer than this client. */
export type Rejection =
  | "held"
  | "not-ready"
  | "unknown-entity"
  | "not-holder"
  | "forbidden"
  | "paused"
  | "locked"
  | "blocked"
  | "too-many"
  | "not-saved"
  | "refused";

/** How one entity's part in a drag ended. Only `saved` leaves it in a new place. */
export type Result =
  "saved" | "cancelled" | "superseded" | "expired" | "forced" | "offline" | Rejection;

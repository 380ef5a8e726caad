export { Api, ApiError, type TokenSource } from "./api.js";
export {
  type Command,
  decodeMessage,
  encodeCommand,
  encodePositions,
  type Message,
} from "./codec.js";
export type { Closure } from "./connection.js";
export type { Drag, DragEvents, DragOptions, Outcome } from "./drag.js";
export { isWalkable, stopAtWalls } from "./geometry.js";
export { type GridSettings, measure, type Rule, snap } from "./grid.js";
export type { LeaseState } from "./lease.js";
export {
  type Cause,
  type Door,
  type Entity,
  type GridKind,
  type Light,
  type Point,
  type Result,
  type Scene,
  SQUARE,
  type Wall,
} from "./model.js";
export { type Glide, Motion } from "./motion.js";
export {
  type Move,
  type MoveCause,
  Room,
  type RoomEvents,
  type RoomOptions,
  type Status,
} from "./room.js";

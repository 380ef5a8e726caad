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
export { Ground } from "./ground.js";
export type { LeaseState } from "./lease.js";
export {
  type Box,
  type Cause,
  type Door,
  type Entity,
  type GridKind,
  type GroundRuns,
  type Light,
  type Point,
  type Result,
  type Scene,
  SQUARE,
  type TileLayout,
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
export type { SceneMap } from "./scene.js";
export { TileCache, type TileCacheOptions } from "./tile-cache.js";
export type { Tile, Tiles } from "./tiles.js";

// The part of the room document that the loads use. Darkness and any other kind of wall are
// refused, so that the peer can never be timed on an easier rule without anyone noticing.
import { z } from "zod";

const Point = z.tuple([z.int(), z.int()]);

const Wall = z.strictObject({
  a: Point,
  b: Point,
  sight: z.enum(["block", "none"]).default("block"),
  move: z.boolean().default(true),
  door: z.enum(["open", "closed", "locked"]).nullable().default(null),
  secret: z.boolean().default(false),
});
export type Wall = z.infer<typeof Wall>;

const EntitySpec = z.object({
  id: z.string(),
  x: z.int(),
  y: z.int(),
  name: z.string().default(""),
  size: z.int().default(1024),
  sight: z.int().nullable().default(null),
  owners: z.array(z.string()).default([]),
  shared: z.boolean().default(false),
  hidden: z.boolean().default(false),
  locked: z.boolean().default(false),
});
export type EntitySpec = z.infer<typeof EntitySpec>;

export const RoomDocument = z.object({
  width: z.int().positive(),
  height: z.int().positive(),
  fog: z.boolean().default(true),
  dark: z.literal(false).default(false),
  walls: z.array(Wall).default([]),
  entities: z.array(EntitySpec).default([]),
});
export type RoomDocument = z.infer<typeof RoomDocument>;

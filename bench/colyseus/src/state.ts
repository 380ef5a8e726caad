// dialect.py reads these fields by their order.
import { schema, t, type SchemaType } from "@colyseus/schema";

export const Entity = schema(
  {
    x: t.int32(),
    y: t.int32(),
    holder: t.string(),
    expiresAtTick: t.int32(),
    name: t.string(),
    size: t.int32(),
  },
  "Entity",
);
export type Entity = SchemaType<typeof Entity>;

export const TableState = schema({ entities: t.map(Entity).view() }, "TableState");
export type TableState = SchemaType<typeof TableState>;

export const Verb = { Request: 1, Renew: 2, Release: 3 } as const;

export const Status = {
  Granted: 0,
  Finalised: 1,
  Held: 2,
  UnknownEntity: 3,
  NotHolder: 4,
  Forbidden: 5,
  Locked: 6,
  Blocked: 7,
} as const;

export type Answer = [status: number, expiresAtTick: number, x: number, y: number];

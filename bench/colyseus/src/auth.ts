import { createSecretKey } from "node:crypto";
import jwt from "jsonwebtoken";
import { z } from "zod";

const Identity = z.object({
  sub: z.string(),
  role: z.enum(["admin", "gm", "player"]),
  room: z.string().optional(),
});
export type Identity = z.infer<typeof Identity>;

const secret = z.string().min(1).parse(process.env.DESCENT_LEASE_SECRET);
// Given a string, jsonwebtoken would derive the key again for every token.
const key = createSecretKey(Buffer.from(secret));

export function verify(token: string): Identity {
  return Identity.parse(jwt.verify(token, key, { algorithms: ["HS256"] }));
}

/** The timeline's events, in plain words. */

import { SQUARE, type Wall } from "../client/index.js";
import { count } from "../page/words.js";

/** The keys of every kind that the console reads; docs/http-api.md says which kind has which. */
export interface TimelineEvent {
  seq: number;
  kind: string;
  at: string;
  viewer: string;
  entity?: string;
  name?: string;
  from_x?: number;
  from_y?: number;
  x?: number;
  y?: number;
  undoes?: number;
  approved_by?: string;
  state?: { name: string; hidden: boolean; locked: boolean };
  changed?: string[];
  wall?: Wall;
  changes?: { name?: string; paused?: boolean; review?: boolean; fog?: boolean };
  picture?: string | null;
  to_seq?: number;
  revoked?: string;
}

function describeMove(
  { undoes, approved_by, from_x = 0, from_y = 0, x = 0, y = 0 }: TimelineEvent,
  token: string,
) {
  if (undoes) return `Undid a move of ${token}`;
  const squares = Math.round((10 * Math.hypot(x - from_x, y - from_y)) / SQUARE) / 10;
  return `Moved ${token} ${count(squares, "square")}${approved_by ? ", approved" : ""}`;
}

function describeEdit({ changed = [], state }: TimelineEvent, token: string): string {
  const verbs: Partial<Record<string, string>> = {
    hidden: state?.hidden ? "Hid" : "Revealed",
    locked: state?.locked ? "Locked" : "Unlocked",
    name: "Renamed a token to",
    owners: "Changed who owns",
  };
  return `${verbs[changed.join()] ?? "Edited"} ${token}`;
}

function describeSettings({ changes = {} }: TimelineEvent): string {
  const { name, paused, review, fog } = changes;
  const parts = [
    name !== undefined && `Named the room ${name}`,
    paused !== undefined && (paused ? "Paused the game" : "Resumed the game"),
    review !== undefined && `Turned approval of moves ${review ? "on" : "off"}`,
    fog !== undefined && `Turned fog ${fog ? "on" : "off"}`,
  ];
  return parts.filter(Boolean).join(". ");
}

export function describeEvent(
  event: TimelineEvent,
  token: string,
  nameOfViewer: (id: string) => string,
): string {
  const door = event.wall?.door;
  const words: Partial<Record<string, () => string>> = {
    created: () => "Created the room",
    replaced: () => "Loaded a new map",
    checked_out: () => `Went back to step ${event.to_seq ?? 0}`,
    moved: () => describeMove(event, token),
    entity_added: () => `Added ${token}`,
    entity_changed: () => describeEdit(event, token),
    entity_removed: () => `Deleted ${token}`,
    wall_changed: () => (door ? `Left a door ${door}` : "Changed a wall"),
    walls_replaced: () => "Replaced the walls",
    settings_changed: () => describeSettings(event),
    picture_changed: () => (event.picture ? "Changed the picture" : "Removed the picture"),
    viewer_invited: () => `Invited ${event.name || "someone"}`,
    viewer_revoked: () => `Revoked ${nameOfViewer(event.revoked ?? "")}`,
    archived: () => "Archived the room",
  };
  return words[event.kind]?.() ?? "Changed the room";
}

/** The timeline's events, in plain words. */

import { measure, type Wall } from "../client/index.js";
import { squares } from "../page/words.js";
import type { Desk } from "./desk.js";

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
  path?: [number, number][];
  scene?: string;
  undoes?: number;
  approved_by?: string;
  state?: { name: string; hidden: boolean; locked: boolean; scene: string };
  changed?: string[];
  wall?: Wall;
  changes?: {
    name?: string;
    paused?: boolean;
    review?: boolean;
    fog?: boolean;
    dark?: boolean;
    map?: string;
    shared_sight?: boolean;
    turn?: string[] | null;
  };
  picture?: string | null;
  action?: string;
  area?: unknown;
  to_seq?: number;
  revoked?: string;
}

function describeMove(
  { undoes, approved_by, path, from_x = 0, from_y = 0, x = 0, y = 0 }: TimelineEvent,
  token: string,
) {
  if (undoes) return `Undid a move of ${token}`;
  const length = measure(
    path ?? [
      { x: from_x, y: from_y },
      { x, y },
    ],
    null,
    "straight",
  );
  return `Moved ${token} ${squares(length)}${approved_by ? ", approved" : ""}`;
}

function describeEdit({ changed = [], state }: TimelineEvent, token: string, desk: Desk): string {
  if (state && changed.includes("scene"))
    return `Sent ${token} to ${desk.nameOfScene(state.scene)}`;
  const verbs: Partial<Record<string, string>> = {
    hidden: state?.hidden ? "Hid" : "Revealed",
    locked: state?.locked ? "Locked" : "Unlocked",
    name: "Renamed a token to",
    owners: "Changed who owns",
  };
  return `${verbs[changed.join()] ?? "Edited"} ${token}`;
}

function describeSettings({ changes = {} }: TimelineEvent, subject: string): string {
  const { name, paused, review, fog, dark, map, shared_sight, turn } = changes;
  const parts = [
    name !== undefined && `Named ${subject} ${name}`,
    paused !== undefined && (paused ? "Paused the game" : "Resumed the game"),
    review !== undefined && `Turned approval of moves ${review ? "on" : "off"}`,
    fog !== undefined && `Turned fog ${fog ? "on" : "off"}`,
    dark !== undefined && `Turned darkness ${dark ? "on" : "off"}`,
    map !== undefined && (map === "open" ? "Opened the map to players" : "Made the map secret"),
    shared_sight !== undefined && `Turned shared sight ${shared_sight ? "on" : "off"}`,
    turn !== undefined && (turn ? "Changed whose turn it is" : "Stopped taking turns"),
  ];
  return parts.filter(Boolean).join(". ") || `Changed ${subject}`;
}

export function describeEvent(event: TimelineEvent, token: string, desk: Desk): string {
  const door = event.wall?.door;
  const words: Partial<Record<string, () => string>> = {
    created: () => "Created the room",
    replaced: () => "Loaded a new map",
    checked_out: () => `Went back to step ${event.to_seq ?? 0}`,
    moved: () => describeMove(event, token),
    entity_added: () => `Added ${token}`,
    entity_changed: () => describeEdit(event, token, desk),
    entity_removed: () => `Deleted ${token}`,
    wall_added: () => `Added a ${door ? "door" : "wall"}`,
    wall_removed: () => `Removed a ${door ? "door" : "wall"}`,
    wall_changed: () => (door ? `Left a door ${door}` : "Changed a wall"),
    walls_replaced: () => "Replaced the walls",
    settings_changed: () => describeSettings(event, "the room"),
    scene_added: () => `Added the scene ${event.name || event.scene || ""}`,
    scene_changed: () => describeSettings(event, "the scene"),
    scene_removed: () => `Deleted the scene ${event.name || event.scene || ""}`,
    ground_changed: () =>
      `${event.action === "cover" ? "Covered" : "Revealed"} ${event.area ? "part" : "all"} of the map`,
    picture_changed: () => (event.picture ? "Changed the picture" : "Removed the picture"),
    viewer_invited: () => `Invited ${event.name || "someone"}`,
    viewer_revoked: () => `Revoked ${desk.nameOfViewer(event.revoked ?? "")}`,
    archived: () => "Archived the room",
  };
  return words[event.kind]?.() ?? "Changed the room";
}

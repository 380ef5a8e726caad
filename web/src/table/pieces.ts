/** The top layer: door badges, tokens, who holds them, and where they came from. */

import type { Entity, Point } from "../client/index.js";
import { holderOf } from "../page/words.js";
import { type Box, Crowd, overlap } from "./crowd.js";
import { doorCentre } from "./doors.js";
import {
  badge,
  circle,
  clear,
  COLOURS,
  edgedStroke,
  FONT,
  newContext,
  polyline,
  stroke,
} from "./paint.js";
import type { Table } from "./table.js";

const PALETTE = [
  "#3f7cac",
  "#b5533c",
  "#4c8a5e",
  "#8561ad",
  "#a9762a",
  "#2f8a8a",
  "#ab4f7c",
  "#66707d",
];
/** How long the trace of a return stays: longer than the glide, so that it can be read. */
const RETURN_MS = 1400;
/** Below these many pixels to a square, names and door badges would bury the map. */
const MIN_NAME_PIXELS = 20;
const MIN_BADGE_PIXELS = 16;
const MIN_INITIALS_RADIUS = 5.5;
/** One viewer's large selection is ringed throughout, but labelled only this many times. */
const MAX_LABELS = 4;
const MAX_LABEL_LETTERS = 22;

export function colourOf({ id, data }: Entity): string {
  const colour = (data as { colour?: unknown } | null)?.colour;
  if (typeof colour === "string" && /^#[0-9a-f]{6}$/i.test(colour)) return colour;
  return PALETTE[parseInt(id.slice(-4), 16) % PALETTE.length] ?? COLOURS.ink;
}

function isLight(colour: string): boolean {
  const channel = (at: number) => parseInt(colour.slice(at, at + 2), 16);
  return 0.299 * channel(1) + 0.587 * channel(3) + 0.114 * channel(5) > 160;
}

function initials(name: string): string {
  return (name.match(/(?<![\p{L}\p{N}'’])[\p{L}\p{N}]/gu) ?? []).slice(0, 2).join("").toUpperCase();
}

function shortened(text: string): string {
  if (text.length <= MAX_LABEL_LETTERS) return text;
  return text.slice(0, MAX_LABEL_LETTERS - 1).replace(/\p{Surrogate}$/u, "") + "…";
}

interface Piece {
  entity: Entity;
  at: Point;
  radius: number;
  /** What is happening to it, if anything is. */
  label: string | null;
}

export class Pieces {
  readonly #context = newContext();
  readonly element = this.#context.canvas;
  /** The labels in the last frame, by entity. */
  readonly labels = new Map<string, string>();
  readonly #returns = new Map<string, { from: Point; start: number }>();

  constructor(private readonly table: Table) {
    table.room.on("move", ({ id, cause }) => {
      const from = table.motion.glide(id)?.from;
      if (cause === "returned" && from) this.#returns.set(id, { from, start: performance.now() });
      else if (cause !== "settled") this.#returns.delete(id);
    });
  }

  get isFading(): boolean {
    return this.#returns.size > 0;
  }

  draw(now: number): void {
    const { camera, box } = this.table;
    const context = this.#context;
    clear(context, camera);
    context.textAlign = "center";
    context.textBaseline = "middle";
    for (const [id, { start }] of this.#returns)
      if (now > start + RETURN_MS) this.#returns.delete(id);
    const pieces = this.table.entities().map((entity) => this.#place(entity, now));
    const active = pieces.filter((piece) => piece.label !== null);
    const inView = pieces.filter((piece) => camera.shows(piece.at, piece.radius + 60));
    const resting = inView.filter((piece) => piece.label === null);
    this.#drawDoorBadges();
    for (const piece of active) this.#drawOrigin(piece, now);
    for (const piece of resting) this.#drawToken(piece);
    this.#drawNames(resting);
    for (const piece of active) this.#drawToken(piece);
    this.#drawLabels(active);
    if (box) {
      context.beginPath();
      context.rect(box.from.x, box.from.y, box.to.x - box.from.x, box.to.y - box.from.y);
      edgedStroke(context, COLOURS.gold, 1.5, [6, 6]);
    }
  }

  #place(entity: Entity, now: number): Piece {
    const { camera } = this.table;
    const at = camera.toScreen(this.table.positionOf(entity, now));
    return {
      entity,
      at,
      radius: Math.max(3, entity.size * camera.scale * 0.43),
      label: this.#label(entity),
    };
  }

  #label(entity: Entity): string | null {
    const { room } = this.table;
    const lease = room.lease(entity.id);
    const mine = lease ? lease !== "waiting" : entity.holder === room.viewer;
    const who = shortened(holderOf(entity));
    if (entity.holder && !mine)
      return entity.inReview ? `${who} awaits approval` : `Held by ${who}`;
    if (this.#returns.has(entity.id)) return "Returned";
    if (lease ? lease === "review" : entity.inReview) return "Awaiting approval";
    return mine ? "Held by you" : null;
  }

  #drawDoorBadges(): void {
    const { camera, litDoors } = this.table;
    if (camera.squarePixels < MIN_BADGE_PIXELS) return;
    const radius = Math.min(14, Math.max(7, camera.squarePixels * 0.22));
    for (const wall of litDoors) {
      const at = camera.toScreen(doorCentre(wall));
      if (wall.door && camera.shows(at, radius))
        badge(this.#context, wall.door === "locked" ? "lock" : wall.door, at, radius);
    }
  }

  /** The anchor of a held token and its path if under review, or the trace of a return. */
  #drawOrigin({ entity, at, radius }: Piece, now: number): void {
    const { camera, room, trails, viewAs } = this.table;
    const context = this.#context;
    const returned = this.#returns.get(entity.id);
    const trail = viewAs ? undefined : trails.get(entity.id);
    const origin = trail?.[0] ?? returned?.from ?? room.anchor(entity.id);
    if (!origin) return;
    if (returned && !trail)
      context.globalAlpha = Math.min(1, (2 * (returned.start + RETURN_MS - now)) / RETURN_MS);
    polyline(context, [...(trail ?? [origin]).map((point) => camera.toScreen(point)), at]);
    stroke(context, COLOURS.paper + "a0", 5, trail ? [] : [0.1, 8]);
    stroke(context, trail ? COLOURS.wood : COLOURS.ink, 2.5, trail ? [] : [0.1, 8]);
    circle(context, camera.toScreen(origin), radius);
    context.fillStyle = colourOf(entity) + "40";
    context.fill();
    stroke(context, colourOf(entity), 1.5, [4, 4]);
    context.globalAlpha = 1;
  }

  #drawToken({ entity, at, radius, label }: Piece): void {
    const context = this.#context;
    const colour = colourOf(entity);
    if (label !== null || this.table.selection.has(entity.id)) {
      circle(context, at, radius + 2);
      edgedStroke(context, label === null ? COLOURS.paper : COLOURS.gold, 4);
    }
    circle(context, at, radius);
    context.fillStyle = entity.hidden ? colour + "90" : colour;
    context.fill();
    stroke(context, COLOURS.ink, 1, entity.hidden ? [2, 3] : []);
    if (radius < MIN_INITIALS_RADIUS) return;
    if (entity.owners.length) {
      circle(context, at, radius * 0.84);
      stroke(context, COLOURS.paper, radius * 0.08);
    }
    this.#setFont(Math.round(radius * 0.8));
    context.fillStyle = isLight(colour) ? COLOURS.ink : "#fff";
    context.fillText(initials(entity.name), at.x, at.y + radius * 0.05);
    const corner = (side: number) => ({ x: at.x + side * radius * 0.8, y: at.y - radius * 0.8 });
    const size = Math.min(11, radius * 0.6, Math.max(6, radius * 0.45));
    if (entity.hidden) badge(context, "hidden", corner(-1), size);
    if (entity.locked) badge(context, "lock", corner(1), size);
  }

  /** A name goes below its token, or else above. With no room, only a lone selection's is shown. */
  #drawNames(resting: readonly Piece[]): void {
    const { camera, selection, room } = this.table;
    const crowd = new Crowd();
    const roomy = camera.squarePixels >= MIN_NAME_PIXELS;
    for (const { at, radius } of roomy ? resting : [])
      crowd.add({ ...at, width: radius * 1.4, height: radius * 1.4 });
    for (const { entity, at, radius } of resting) {
      const chosen = selection.size === 1 && selection.has(entity.id);
      if (!entity.name || !(roomy || chosen)) continue;
      const text = shortened(entity.name);
      const below = this.#measure(text, 10, { x: at.x, y: at.y + radius + 9 });
      const above = { ...below, y: at.y - radius - 9 };
      const box = [below, above].find((place) => !crowd.overlaps(place)) ?? (chosen && below);
      if (!box) continue;
      crowd.add(box);
      if (entity.owners.includes(room.viewer)) {
        this.#drawPill(text, box, COLOURS.paper, COLOURS.ink);
        stroke(this.#context, COLOURS.ink, 1);
      } else this.#drawPill(text, box, COLOURS.ink + "d0", COLOURS.paper);
    }
  }

  #drawLabels(active: readonly Piece[]): void {
    const { camera } = this.table;
    this.labels.clear();
    const uses = new Map<string | null, Box[]>();
    for (const { entity, at, radius, label } of active) {
      const used = uses.get(label) ?? [];
      if (!label || used.length >= MAX_LABELS || !camera.shows(at, radius)) continue;
      // Under review, keep clear of the path that is being judged.
      const anchor = entity.inReview ? this.table.room.anchor(entity.id) : undefined;
      const side = anchor && anchor.y < entity.y ? 1 : -1;
      const box = this.#measure(label, 12, { x: at.x, y: at.y + side * (radius + 18) });
      box.x = Math.min(Math.max(box.x, box.width / 2), camera.width - box.width / 2);
      if (used.some((other) => overlap(box, other))) continue;
      uses.set(label, [...used, box]);
      this.labels.set(entity.id, label);
      this.#drawPill(label, box, COLOURS.gold, COLOURS.ink);
      stroke(this.#context, COLOURS.ink, 1);
    }
  }

  /** Also sets the font that `#drawPill` will use. */
  #measure(text: string, size: number, centre: Point): Box {
    this.#setFont(size);
    return {
      ...centre,
      width: this.#context.measureText(text).width + size * 1.1,
      height: size * 1.55,
    };
  }

  #drawPill(text: string, { x, y, width, height }: Box, background: string, colour: string): void {
    const context = this.#context;
    context.beginPath();
    context.roundRect(x - width / 2, y - height / 2, width, height, height / 2);
    context.fillStyle = background;
    context.fill();
    context.fillStyle = colour;
    context.fillText(text, x, y + 0.5);
  }

  #setFont(pixels: number): void {
    this.#context.font = `600 ${pixels}px ${FONT}`;
  }
}

/** The server's answers, in plain words. */

import type { Cause, Closure, Entity, Outcome, Result } from "../client/index.js";

export function nameOf(entity: { name: string } | undefined): string {
  return entity?.name || "Unnamed token";
}

export function holderOf(entity: Entity | undefined): string {
  return entity?.holderName || "Someone else";
}

export function count(amount: number, noun: string): string {
  return `${amount.toLocaleString("en")} ${noun}${amount === 1 ? "" : "s"}`;
}

export function squares(length: number): string {
  return count(Math.round(10 * length) / 10, "square");
}

interface Circumstances {
  name: string;
  holder: string;
  gm: boolean;
}

/** Null when the user needs no telling. The GM's message, if any, comes last. */
export function explainOutcome({ result, cause, message }: Outcome, circumstances: Circumstances) {
  const text =
    (cause && explainCause(cause, circumstances)) ?? explainResult(result, circumstances);
  return message ? `${text ?? ""} The GM says: “${message}”`.trim() : text;
}

/** Undefined for a cause that says no more than the result does. */
function explainCause(cause: Cause, { name, gm }: Circumstances): string | undefined {
  const back = `so ${name} went back.`;
  const words: Partial<Record<Cause, string>> = {
    approved: `The GM approved the move of ${name}.`,
    "stopped-short": `The GM stopped ${name} part of the way.`,
    "unseen-wall": `${name} stopped short: a wall that you could not see was in the way.`,
    overridden: gm ? `Your hold on ${name} was ended.` : `The GM stepped in, ${back}`,
    refused: `The GM did not allow that move, ${back}`,
    paused: `The game was paused, ${back}`,
    turn: `Its turn ended, ${back}`,
    "other-connection": `You picked up ${name} in another window, so this move was not saved.`,
    "entity-moved": `The GM put ${name} somewhere else.`,
    "entity-edited": `${name} went back, as it was locked or is no longer yours to move.`,
    "entity-gone": `${name} is no longer in view.`,
    scene: `The scene changed, so the move of ${name} was not saved.`,
    "review-off": `The GM stopped approving moves, ${back} Move it again.`,
    "access-revoked": `Your link was revoked, ${back}`,
    group: `Another token of the group could not move, ${back}`,
    shutdown: `The server stopped before the GM decided, ${back}`,
  };
  return words[cause];
}

function explainResult(result: Result, { name, holder }: Circumstances): string | null {
  const words: Record<Result, string | null> = {
    saved: null,
    cancelled: null,
    superseded: null,
    held: `${holder} is already moving ${name}.`,
    forbidden: `${name} is not yours to move.`,
    locked: `${name} is locked in place.`,
    paused: "The game is paused, so nothing can be moved.",
    blocked: `A wall is in the way, so ${name} went back.`,
    expired: `Your connection stalled, so ${name} went back.`,
    forced: `The move of ${name} did not go through as you made it.`,
    offline: `There was no connection, so ${name} did not move.`,
    refused: `The server would not let you move ${name}.`,
    "not-your-turn": `It is not your turn to move ${name}.`,
    "not-ready": "The room is still loading. Try again in a moment.",
    "unknown-entity": `${name} is no longer in view.`,
    "not-holder": `You no longer had hold of ${name}, so it went back.`,
    "not-saved": `The server could not save the move, so ${name} went back.`,
    "too-many": "That is more tokens than can be moved at once.",
  };
  return words[result];
}

export function explainClosure({ code }: Closure): [title: string, advice: string] {
  if (code === 4401)
    return ["This link has expired or is incomplete", "Ask your GM for a new one."];
  if (code === 4403) return ["This link no longer opens this room", "Ask your GM for a new one."];
  if (code === 4404)
    return ["This room is not here", "It was archived or deleted, or has not been made yet."];
  return ["The server closed the connection", "Reload the page to try again."];
}

/** The server's answers, in plain words. */

import type { Closure, Entity, Result } from "../client/index.js";

export function nameOf(entity: { name: string } | undefined): string {
  return entity?.name || "Unnamed token";
}

export function holderOf(entity: Entity | undefined): string {
  return entity?.holderName || "Someone else";
}

export function count(amount: number, noun: string): string {
  return `${amount.toLocaleString("en")} ${noun}${amount === 1 ? "" : "s"}`;
}

interface Circumstances {
  name: string;
  holder: string;
  gm: boolean;
  reviewed: boolean;
}

/** Null when the user needs no telling. */
export function explainResult(result: Result, { name, holder, gm, reviewed }: Circumstances) {
  const forced = gm
    ? `Your hold on ${name} was ended.`
    : `The GM stepped in, so ${name} went back.`;
  const words: Record<Result, string | null> = {
    saved: reviewed ? `The GM approved the move of ${name}.` : null,
    cancelled: null,
    superseded: null,
    held: `${holder} is already moving ${name}.`,
    forbidden: `${name} is not yours to move.`,
    locked: `${name} is locked in place.`,
    paused: "The game is paused, so nothing can be moved.",
    blocked: `A wall is in the way, so ${name} went back.`,
    expired: `Your connection stalled, so ${name} went back.`,
    forced: reviewed ? `The GM did not allow that move, so ${name} went back.` : forced,
    offline: `There was no connection, so ${name} did not move.`,
    refused: `The server would not let you move ${name}.`,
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

/** What the page tells the user: lasting banners, passing toasts, and questions. */

import { ApiError } from "../client/index.js";
import { button, type Child, el, icon } from "./dom.js";
import type { IconName } from "./icons.js";

const TOAST_MS = 6000;
const MAX_TOASTS = 3;

export type Actions = Record<string, () => unknown>;

function notice(name: IconName, text: string, actions: Actions): HTMLElement {
  const buttons = Object.entries(actions).map(([label, run]) => button(label, run));
  return el("div", "notice", icon(name), el("span", {}, text), ...buttons);
}

export function explain(error: unknown): string {
  return error instanceof ApiError ? error.message : "the server did not answer";
}

export class Notices {
  readonly banners = el("div", { className: "banners", role: "status" });
  readonly toasts = el("div", { className: "toasts", role: "log", ariaLabel: "Messages" });
  readonly #shown = new Map<string, { text: string; element: HTMLElement }>();

  /** Show the banner with this key, or take it down if there is no text. */
  banner(key: string, name: IconName, text: string | false, actions: Actions = {}): void {
    const shown = this.#shown.get(key);
    if (shown?.text === text) return;
    shown?.element.remove();
    this.#shown.delete(key);
    if (!text) return;
    this.#shown.set(key, { text, element: this.banners.appendChild(notice(name, text, actions)) });
  }

  toast(text: string, actions: Actions = {}): void {
    const element = notice("info", text, actions);
    for (const other of [...this.toasts.children]) {
      if (other.textContent === element.textContent) other.remove();
    }
    element.onclick = () => element.remove();
    this.toasts.append(element);
    if (this.toasts.childElementCount > MAX_TOASTS) this.toasts.firstElementChild?.remove();
    setTimeout(() => element.remove(), TOAST_MS);
  }

  /** Wait for a call to the server. If it fails, say why and give undefined. */
  async attempt<Reply>(call: Promise<Reply>): Promise<Reply | undefined> {
    try {
      return await call;
    } catch (error) {
      this.toast(`That did not work: ${explain(error)}.`);
      return undefined;
    }
  }
}

export function openDialog(title: string, ...children: Child[]): HTMLDialogElement {
  const dialog = el("dialog", { ariaLabel: title }, el("h2", {}, title), ...children);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.appendChild(dialog).showModal();
  return dialog;
}

/** Buttons that close their dialog. The last one's label becomes its `returnValue`. */
export function dialogButtons(dismiss: string, danger?: string): HTMLElement {
  return el(
    "form",
    { method: "dialog", className: "actions end" },
    el("button", {}, dismiss),
    danger && el("button", { className: "danger", value: danger }, danger),
  );
}

/** Ask before something destructive. Cancel has the focus. */
export function confirmed(question: string, consequence: string, verb: string): Promise<boolean> {
  const dialog = openDialog(question, el("p", {}, consequence), dialogButtons("Cancel", verb));
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === verb));
  });
}

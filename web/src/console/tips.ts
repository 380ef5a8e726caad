/** A first-time GM's short tour of what leases do. */

import { button, caption, el, section } from "../page/dom.js";

const DISMISSED = "descent-lease.tips-dismissed";

const TIPS = {
  "One hand on a token":
    "In a player’s window, click their token and press an arrow key. They now hold it, and nobody else can.",
  "You have the last word": "Override sends a held token back. Take over puts it in your hand.",
  "Unseen means unsent":
    "Drag a monster behind a wall. It leaves the player’s window, and their browser hears no more of it.",
};

/** A browser may deny storage, as in a frame on another site. */
function withStorage<Value>(use: (storage: Storage) => Value): Value | undefined {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}

export function tips(): HTMLElement {
  const items = Object.entries(TIPS).map(([title, text]) => el("li", {}, caption(title, text)));
  const dismiss = button("Hide these tips", () => {
    element.hidden = true;
    withStorage((storage) => storage.setItem(DISMISSED, "yes"));
  });
  const element = section("Try this", el("ol", {}, ...items), dismiss);
  element.className = "tips";
  element.hidden = withStorage((storage) => storage.getItem(DISMISSED)) === "yes";
  return element;
}

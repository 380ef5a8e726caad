/** Building the page. Every string becomes a text node, so no name can become markup. */

import { ICONS, type IconName } from "./icons.js";

export type Child = Node | string | false | null | undefined;

function present(children: Child[]): (Node | string)[] {
  return children.filter((child) => typeof child === "string" || child instanceof Node);
}

export function el<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> | string = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  Object.assign(element, typeof properties === "string" ? { className: properties } : properties);
  element.append(...present(children));
  return element;
}

export function fill(element: Element, ...children: Child[]): void {
  element.replaceChildren(...present(children));
}

export function icon(name: IconName): SVGElement {
  const namespace = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(namespace, "svg");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.ariaHidden = "true";
  svg.appendChild(document.createElementNS(namespace, "path")).setAttribute("d", ICONS[name]);
  return svg;
}

export function button(label: Child | Child[], onclick: () => unknown, className = "") {
  return el("button", { type: "button", className, onclick }, ...[label].flat());
}

export function iconButton(name: IconName, label: string, onclick: () => unknown) {
  return Object.assign(button(icon(name), onclick, "icon"), { ariaLabel: label, title: label });
}

export function field(label: string, control: HTMLElement): HTMLElement {
  return el("label", "field", el("span", {}, label), control);
}

export function checkbox(label: string, hint: string, onchange: (checked: boolean) => unknown) {
  const input = el("input", { type: "checkbox", onchange: () => onchange(input.checked) });
  const text = el("span", {}, label, hint && el("small", {}, hint));
  return { input, element: el("label", "check", input, text) };
}

export function section(title: string, ...children: Child[]): HTMLElement {
  return el("section", { ariaLabel: title }, el("h2", {}, title), ...children);
}

/** A row's two lines of text. */
export function caption(title: string, detail: Child): HTMLElement {
  return el("span", "caption", el("b", {}, title), detail && el("small", {}, detail));
}

/** Show a stored value, unless the user is typing over it. */
export function showValue(input: HTMLInputElement, value: string): void {
  if (document.activeElement !== input) input.value = value;
}

/**
 * A list that rebuilds only the rows whose item changed, so that a live update takes away
 * neither the focus nor a button that is half way through a click.
 */
export class List<Item> {
  readonly element: HTMLElement;
  readonly #list = el("ul", "rows");
  readonly #empty: HTMLElement;
  #rows = new Map<string, HTMLElement>();

  constructor(
    empty: string,
    private readonly render: (item: Item) => Child[],
  ) {
    this.#empty = el("p", "quiet", empty);
    this.element = el("div", {}, this.#list, this.#empty);
  }

  show(items: readonly Item[]): void {
    const rows = new Map<string, HTMLElement>();
    for (const item of items) {
      const key = JSON.stringify(item);
      rows.set(key, this.#rows.get(key) ?? el("li", {}, ...this.render(item)));
    }
    const controls = () => [...this.#list.querySelectorAll<HTMLElement>("input, select")];
    const focused = controls().findIndex((control) => control === document.activeElement);
    for (const [key, row] of this.#rows) if (!rows.has(key)) row.remove();
    let next = this.#list.firstChild;
    for (const row of rows.values()) {
      if (row === next) next = row.nextSibling;
      else this.#list.insertBefore(row, next);
    }
    if (focused >= 0) controls()[focused]?.focus({ preventScroll: true });
    this.#rows = rows;
    this.#empty.hidden = rows.size > 0;
  }
}

/** Wrap `work` so that any number of calls before the next frame run it once. */
export function oncePerFrame(work: () => void): () => void {
  let asked = false;
  return () => {
    if (asked) return;
    asked = true;
    requestAnimationFrame(() => {
      asked = false;
      work();
    });
  };
}

/** The list of tokens, and the editor for those selected. */

import { type Entity, SQUARE } from "../client/index.js";
import {
  button,
  caption,
  checkbox,
  el,
  field,
  icon,
  List,
  section,
  showValue,
} from "../page/dom.js";
import { confirmed } from "../page/notices.js";
import { count, nameOf } from "../page/words.js";
import { colourOf } from "../table/pieces.js";
import type { Desk, Panel } from "./desk.js";
import { addToken } from "./placing.js";
import { sender } from "./scenes.js";

const MAX_LISTED = 200;
const MAX_SECRET_LETTERS = 60;
const FLAGS = [
  ["hidden", "Hidden", "Only you and its owners see it"],
  ["locked", "Locked", "Nobody can drag it"],
  ["shared", "Shared", "Any player who sees it can move it"],
] as const;

function subject(entities: readonly Entity[]): string {
  return entities.length > 1 ? count(entities.length, "token") : nameOf(entities[0]);
}

async function deleteSelected(desk: Desk): Promise<void> {
  const doomed = desk.table.selected();
  const consequence = "Only going back in the timeline undoes this.";
  if (!doomed.length || !(await confirmed(`Delete ${subject(doomed)}?`, consequence, "Delete")))
    return;
  await desk.order("POST", "/changes", {
    changes: doomed.map(({ id }) => ({ op: "delete_entity", id })),
  });
}

function editor(desk: Desk): Panel {
  const { table } = desk;
  let shown: Entity[] = [];
  const edit = (changes: (entity: Entity) => object) =>
    desk.order("POST", "/changes", {
      changes: shown.map((entity) => ({
        op: "update_entity",
        id: entity.id,
        set: changes(entity),
      })),
    });
  const onValid = (input: HTMLInputElement, changes: () => object) => {
    input.onchange = () => input.reportValidity() && edit(changes);
  };
  const raw = (input: HTMLInputElement) => Math.round(input.valueAsNumber * SQUARE);

  const name = el("input", { maxLength: 256 });
  const size = el("input", { type: "number", min: "0.25", step: "any", required: true });
  const sight = el("input", { type: "number", min: "0", step: "any", placeholder: "Unlimited" });
  onValid(name, () => ({ name: name.value }));
  onValid(size, () => ({ size: raw(size) }));
  onValid(sight, () => ({ sight: sight.value ? raw(sight) : null }));
  const flags = FLAGS.map(([key, label, hint]) => ({
    key,
    ...checkbox(label, hint, (on) => edit(() => ({ [key]: on }))),
  }));

  const owners = new List<{ id: string; name: string; owns: boolean }>(
    "Invite a player first.",
    (player) => {
      const { input, element } = checkbox(player.name, "", async (on) => {
        const reply = await edit((entity) => ({
          owners: [...entity.owners.filter((id) => id !== player.id), ...(on ? [player.id] : [])],
        }));
        if (!reply) input.checked = player.owns;
      });
      input.checked = player.owns;
      return [element];
    },
  );

  const send = sender(desk);
  const heading = el("h2");
  const nameField = field("Name", name);
  const element = el(
    "section",
    { className: "card", ariaLabel: "Selected" },
    el(
      "div",
      "actions",
      heading,
      button("Delete", () => deleteSelected(desk), "danger"),
    ),
    nameField,
    el("div", "pair", field("Size, in squares", size), field("Sight, in squares", sight)),
    ...flags.map((flag) => flag.element),
    el("fieldset", {}, el("legend", {}, "Owners"), owners.element),
    send.element,
  );

  function update(): void {
    const selected = table.selected();
    const swapped = selected[0]?.id !== shown[0]?.id;
    // Blurring commits what was being typed, to the token that it was typed for.
    if (swapped) for (const input of [name, size, sight]) input.blur();
    shown = selected;
    const [first] = shown;
    element.hidden = !first;
    if (!first) return;
    if (swapped) element.closest(".panels")?.scrollTo(0, 0);
    send.update();
    heading.textContent = subject(shown);
    nameField.hidden = shown.length > 1;
    showValue(name, first.name);
    showValue(size, String(first.size / SQUARE));
    showValue(sight, first.sight === null ? "" : String(first.sight / SQUARE));
    for (const { key, input } of flags) {
      input.checked = shown.every((entity) => entity[key]);
      input.indeterminate = !input.checked && shown.some((entity) => entity[key]);
    }
    const people = new Set([
      ...desk.players.map(({ id }) => id),
      ...shown.flatMap((entity) => entity.owners),
    ]);
    const owns = (id: string) => shown.every((entity) => entity.owners.includes(id));
    owners.show([...people].map((id) => ({ id, name: desk.nameOfViewer(id), owns: owns(id) })));
  }

  return { element, update };
}

export function tokensPanel(desk: Desk): Panel {
  const { room, table } = desk;
  const selected = editor(desk);
  const search = el("input", {
    type: "search",
    placeholder: "Find a token",
    ariaLabel: "Find a token",
    oninput: desk.changed,
  });
  const more = el("p", "quiet");
  const list = new List<{ id: string; name: string; colour: string; notes: string }>(
    "No tokens.",
    (token) => {
      const swatch = el("span", "swatch");
      swatch.style.background = token.colour;
      return [
        button([swatch, caption(token.name, token.notes)], () => desk.point(token.id), "plain"),
      ];
    },
  );
  table.surface.addEventListener("keydown", ({ key }) => {
    if (key === "Delete") void deleteSelected(desk);
  });

  function update(): void {
    selected.update();
    const found = [...room.entities.values()]
      .filter((entity) => nameOf(entity).toLowerCase().includes(search.value.toLowerCase()))
      .sort((a, b) => b.owners.length - a.owners.length || a.name.localeCompare(b.name));
    list.show(
      found.slice(0, MAX_LISTED).map((entity) => {
        const flags = FLAGS.flatMap(([key, label]) => (entity[key] ? label : []));
        const owners = entity.owners.map((id) => desk.nameOfViewer(id)).join(", ");
        const alias = entity.alias !== null && `Players see “${entity.alias}”`;
        const secret =
          entity.gmData !== null && JSON.stringify(entity.gmData).slice(0, MAX_SECRET_LETTERS);
        const notes = [owners && `Owned by ${owners}`, ...flags, alias, secret]
          .filter(Boolean)
          .join(" · ");
        return { id: entity.id, name: nameOf(entity), colour: colourOf(entity), notes };
      }),
    );
    more.textContent =
      found.length > MAX_LISTED
        ? `And ${found.length - MAX_LISTED} more. Search to find them.`
        : "";
  }

  const add = button([icon("plus"), "Add token"], () => addToken(desk, "New token"));
  return {
    element: el(
      "div",
      {},
      selected.element,
      section("Tokens", el("div", "actions", search, add), list.element, more),
    ),
    update,
  };
}

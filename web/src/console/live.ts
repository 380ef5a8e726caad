/** The leases now held, and the moves that wait for approval. */

import { button, caption, el, List, section } from "../page/dom.js";
import { nameOf, squares } from "../page/words.js";
import { measure } from "../client/index.js";
import { type Desk, oneAtATime, type Panel } from "./desk.js";
import { tips } from "./tips.js";

/** Renewals are not announced on the socket, so the time left is read this often. */
const POLL_MS = 250;
/** The socket says nothing of other scenes, so their leases are read this often. */
const OTHER_SCENES_MS = 2000;

interface LeaseRow {
  entity: string;
  scene: string;
  holder: string;
  holder_name: string;
  state: "active" | "saving" | "review";
  ticks_left: number;
  /** Under review, these are the move, which a group shares, and this entity's way. */
  id?: string;
  path?: [number, number][];
}

interface Held {
  id: string;
  name: string;
  who: string;
  scene: string;
  /** The scene's name, if it is not the one on show. */
  elsewhere: string | null;
}

export function livePanel(desk: Desk): Panel {
  const { room, table, hand } = desk;
  let leases: LeaseRow[] = [];
  let timer: ReturnType<typeof setTimeout> | undefined;
  const clocks = new Map<string, { bar: HTMLProgressElement; text: HTMLElement }>();
  /** The names of held tokens that are not in the scene on show. */
  const names = new Map<string, { name: string }>();
  desk.on("edit", () => names.clear());

  const read = oneAtATime(async () => {
    clearTimeout(timer);
    const found = await room.api.call<LeaseRow[]>("GET", "/leases");
    for (const { entity, scene } of found)
      if (scene !== room.sceneId && !names.has(entity))
        names.set(entity, await room.api.call("GET", `/entities/${entity}`));
    leases = found;
    desk.movesWaiting = new Set(leases.flatMap(({ id }) => id ?? [])).size;
    table.trails = new Map(
      leases.flatMap(({ entity, path }) =>
        path ? [[entity, path.map(([x, y]) => ({ x, y }))]] : [],
      ),
    );
    table.redraw();
    desk.changed();
    if (leases.some((lease) => lease.state !== "review")) timer = setTimeout(read, POLL_MS);
  });
  const readIfLeased = (id: string) => {
    if (room.entities.get(id)?.holder || leases.some((lease) => lease.entity === id)) read();
  };
  room.on("entity", ({ id }) => readIfLeased(id));
  room.on("remove", readIfLeased);
  room.on("snapshot", read);
  setInterval(() => {
    if (desk.scenes.size > 1 && room.status === "live") read();
  }, OTHER_SCENES_MS);
  read();

  const title = ({ id, name, scene, elsewhere }: Held, detail: string) =>
    button(
      caption(name, elsewhere ? `${detail}, in ${elsewhere}` : detail),
      () => desk.point(id, scene),
      "plain",
    );

  const reviews = new List<Held & { move: string; length: string }>(
    "No move is waiting for you.",
    (row) => {
      const label = "Message for the player";
      const note = el("input", {
        placeholder: `${label} (optional)`,
        ariaLabel: label,
        maxLength: 256,
      });
      const path = `/leases/${row.id}`;
      return [
        title(row, `${row.length}, by ${row.who}`),
        button(
          "Approve",
          () => desk.order("POST", `${path}/approve`, { id: row.move, message: note.value }),
          "primary",
        ),
        button("Refuse", () =>
          desk.order("DELETE", `${path}?id=${row.move}`, { message: note.value }),
        ),
        note,
      ];
    },
  );

  const held = new List<Held & { mine: boolean }>("Nobody is holding a token.", (lease) => {
    const clock = {
      bar: el("progress", { max: room.leaseTicks, ariaLabel: "Time left" }),
      text: el("small"),
    };
    clocks.set(lease.id, clock);
    return [
      title(lease, `Held by ${lease.mine ? "you" : lease.who}`),
      button("Override", () => desk.order("DELETE", `/leases/${lease.id}`)),
      !lease.mine &&
        !lease.elsewhere &&
        button("Take over", () => hand.carry([lease.id], { force: true })),
      el("div", "clock", clock.bar, clock.text),
    ];
  });

  const queue = section("Awaiting approval", reviews.element);

  function describe({ entity, scene, holder, holder_name }: LeaseRow): Held {
    const who = holder === room.viewer || !holder_name ? desk.nameOfViewer(holder) : holder_name;
    const name = nameOf(room.entities.get(entity) ?? names.get(entity));
    const elsewhere = scene === room.sceneId ? null : desk.nameOfScene(scene);
    return { id: entity, name, who, scene, elsewhere };
  }

  function update(): void {
    const waiting = leases.filter((lease) => lease.state === "review");
    const active = leases.filter((lease) => lease.state !== "review");
    queue.hidden = !room.scene?.review && !waiting.length;
    reviews.show(
      waiting.flatMap((lease) => {
        const group = waiting.filter(({ id }) => id === lease.id);
        if (lease !== group[0]) return [];
        const name = group.map((each) => describe(each).name).join(", ");
        const lengths = group.map(({ path = [] }) => measure(path, null, "straight"));
        return {
          ...describe(lease),
          name,
          move: lease.id ?? "",
          length: squares(Math.max(...lengths)),
        };
      }),
    );
    held.show(active.map((lease) => ({ ...describe(lease), mine: lease.holder === room.viewer })));
    for (const [id, { bar, text }] of clocks) {
      const lease = active.find(({ entity }) => entity === id);
      if (!lease) clocks.delete(id);
      else if (lease.state === "saving") text.textContent = "Saving";
      else text.textContent = `${((bar.value = lease.ticks_left) / room.tickHz).toFixed(1)} s left`;
    }
  }

  return {
    element: el("div", {}, section("Being moved", held.element), queue, tips()),
    update,
  };
}

/** The leases now held, and the moves that wait for approval. */

import { button, caption, el, List, section } from "../page/dom.js";
import { count, nameOf } from "../page/words.js";
import { distance } from "../client/geometry.js";
import { type Point, SQUARE } from "../client/index.js";
import { type Desk, oneAtATime, type Panel } from "./desk.js";
import { tips } from "./tips.js";

/** Renewals are not announced on the socket, so the time left is read this often. */
const POLL_MS = 250;

interface LeaseRow extends Point {
  entity: string;
  holder: string;
  holder_name: string;
  state: "active" | "saving" | "review";
  ticks_left: number;
  trail?: [number, number][];
}

interface Held {
  id: string;
  name: string;
  who: string;
}

function pathOf({ trail = [], x, y }: LeaseRow): Point[] {
  return [...trail.map(([px, py]) => ({ x: px, y: py })), { x, y }];
}

function squares(path: readonly Point[]): number {
  const length = path.reduce((sum, point, i) => sum + distance(point, path[i - 1] ?? point), 0);
  return Math.round((10 * length) / SQUARE) / 10;
}

export function livePanel(desk: Desk): Panel {
  const { room, table, hand } = desk;
  let leases: LeaseRow[] = [];
  let timer: ReturnType<typeof setTimeout> | undefined;
  const clocks = new Map<string, { bar: HTMLProgressElement; text: HTMLElement }>();

  const read = oneAtATime(async () => {
    clearTimeout(timer);
    leases = await room.api.call<LeaseRow[]>("GET", "/leases");
    table.trails = new Map(
      leases.flatMap((lease) => (lease.state === "review" ? [[lease.entity, pathOf(lease)]] : [])),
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
  read();

  const title = ({ id, name }: Held, detail: string) =>
    button(caption(name, detail), () => desk.point(id), "plain");
  const end = (id: string) => desk.order("DELETE", `/leases/${id}`);

  const reviews = new List<Held & Point & { length: number }>(
    "No move is waiting for you.",
    (move) => [
      title(move, `${count(move.length, "square")}, by ${move.who}`),
      button(
        "Approve",
        () => desk.order("POST", `/leases/${move.id}/approve`, { x: move.x, y: move.y }),
        "primary",
      ),
      button("Refuse", () => end(move.id)),
    ],
  );

  const held = new List<Held & { mine: boolean }>("Nobody is holding a token.", (lease) => {
    const clock = {
      bar: el("progress", { max: room.leaseTicks, ariaLabel: "Time left" }),
      text: el("small"),
    };
    clocks.set(lease.id, clock);
    return [
      title(lease, `Held by ${lease.mine ? "you" : lease.who}`),
      button("Override", () => end(lease.id)),
      !lease.mine && button("Take over", () => hand.carry([lease.id], { force: true })),
      el("div", "clock", clock.bar, clock.text),
    ];
  });

  const queue = section("Awaiting approval", reviews.element);

  function describe({ entity, holder, holder_name }: LeaseRow): Held {
    const who = holder === room.viewer || !holder_name ? desk.nameOfViewer(holder) : holder_name;
    return { id: entity, name: nameOf(room.entities.get(entity)), who };
  }

  function update(): void {
    const waiting = leases.filter((lease) => lease.state === "review");
    const active = leases.filter((lease) => lease.state !== "review");
    queue.hidden = !room.scene?.review && !waiting.length;
    reviews.show(
      waiting.map((move) => ({
        ...describe(move),
        x: move.x,
        y: move.y,
        length: squares(pathOf(move)),
      })),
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

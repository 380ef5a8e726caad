import { retryDelay } from "../client/connection.js";
import { ApiError } from "../client/index.js";
import { button, caption, el, List, section } from "../page/dom.js";
import { confirmed } from "../page/notices.js";
import type { Desk, Panel } from "./desk.js";
import { describeEvent, type TimelineEvent } from "./events.js";

const PAGE = 50;
const WAIT_SECONDS = 30;

interface Step {
  seq: number;
  text: string;
  detail: string;
  canUndo: boolean;
  isLatest: boolean;
}

export function timelinePanel(desk: Desk): Panel {
  const { room } = desk;
  /** Oldest first, with no gaps. */
  let events: TimelineEvent[] = [];
  let kept = PAGE;
  const read = async (query: string) =>
    (await room.api.call<{ events: TimelineEvent[] }>("GET", `/events?${query}`)).events;

  async function startOfLastPage() {
    const { headers } = await room.api.fetch("GET", "/events?limit=1");
    const after = Math.max(0, Number(headers.get("Descent-Seq")) - PAGE);
    return { after, history: headers.get("Descent-History") ?? "" };
  }

  async function follow(): Promise<void> {
    let cursor: { after: number; history: string } | undefined;
    for (let failures = 0; room.status !== "closed";) {
      try {
        cursor ??= await startOfLastPage();
        const { after, history } = cursor;
        const news = await read(
          `after=${after}&history=${history}&wait=${WAIT_SECONDS}&reviews=false`,
        );
        cursor.after = news.at(-1)?.seq ?? after;
        events = [...events, ...news].slice(-kept);
        if (news.some(({ kind }) => kind !== "moved" && !kind.startsWith("wall"))) desk.edited();
        desk.changed();
        failures = 0;
      } catch (error) {
        // The room was restored or created again, so the steps on show are not its own.
        if (error instanceof ApiError && error.status === 409) {
          [cursor, events] = [undefined, []];
          desk.changed();
        }
        await new Promise((resolve) => setTimeout(resolve, retryDelay(failures++)));
      }
    }
  }
  void follow();

  const earlier = button("Show earlier", async () => {
    const first = events[0]?.seq ?? 1;
    const after = Math.max(0, first - 1 - PAGE);
    kept += PAGE;
    const older = await desk.table.notices.attempt(
      read(`after=${after}&limit=${first - 1 - after}`),
    );
    if (older && events[0]?.seq === first) events = [...older, ...events];
    desk.changed();
  });

  async function checkOut({ seq, text }: Step): Promise<void> {
    const consequence = `The room returns to how it was after “${text}”, and every drag ends. Later steps stay in the timeline, so you can come forward again.`;
    if (await confirmed(`Go back to step ${seq}?`, consequence, "Go back"))
      await desk.order("POST", "/checkout", { seq });
  }

  const list = new List<Step>("Nothing has happened yet.", (step) => [
    caption(step.text, step.detail),
    step.canUndo && button("Undo", () => desk.order("POST", "/undo", { seq: step.seq })),
    !step.isLatest && button("Go back", () => checkOut(step)),
  ]);
  const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });

  function update(): void {
    const names = new Map(
      events
        .map(({ entity, state, name }) => [entity, state?.name ?? name] as const)
        .filter(([, name]) => name),
    );
    const undoable = new Map(
      events.filter(({ kind }) => kind === "moved").map((move) => [move.entity, move]),
    );
    const steps = events.map((event): Step => {
      const { seq, entity = "", at, viewer } = event;
      const token =
        event.state?.name || room.entities.get(entity)?.name || names.get(entity) || "a token";
      const anchor = room.anchor(entity);
      return {
        seq,
        text: describeEvent(event, token, desk),
        detail: `Step ${seq} · ${desk.nameOfViewer(viewer)} · ${clock.format(new Date(at))}`,
        canUndo:
          undoable.get(entity) === event &&
          event.scene === room.sceneId &&
          anchor?.x === event.x &&
          anchor?.y === event.y,
        isLatest: event === events.at(-1),
      };
    });
    list.show(steps.reverse());
    earlier.hidden = (events[0]?.seq ?? 1) === 1;
  }

  const undo = button("Undo the last move", () => desk.order("POST", "/undo", {}));
  return { element: el("div", {}, section("Timeline", undo, list.element, earlier)), update };
}

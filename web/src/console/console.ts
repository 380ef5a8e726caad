import { button, el, fill, icon, iconButton, oncePerFrame } from "../page/dom.js";
import { count } from "../page/words.js";
import type { Hand } from "../table/hand.js";
import type { Table } from "../table/table.js";
import { Desk } from "./desk.js";
import { openInvite } from "./invite.js";
import { livePanel } from "./live.js";
import { roomPanel } from "./room.js";
import { peoplePanel } from "./people.js";
import { sceneSwitcher } from "./scenes.js";
import { timelinePanel } from "./timeline.js";
import { tokensPanel } from "./tokens.js";

const PHONE_PIXELS = 600;

const PANELS = {
  Live: livePanel,
  Tokens: tokensPanel,
  People: peoplePanel,
  Timeline: timelinePanel,
  Room: roomPanel,
};

function headerButtons(desk: Desk): HTMLElement[] {
  const { room } = desk;
  const pause = button(null, () => desk.order("PATCH", "", { paused: !room.paused }));
  const label = () =>
    fill(pause, icon(room.paused ? "play" : "pause"), room.paused ? "Resume" : "Pause");
  room.on("paused", label);
  label();
  return [pause, button([icon("person"), "Invite"], () => openInvite(desk), "primary")];
}

/** The GM's side panel, which in a narrow window is a sheet under the table. */
export function openConsole(table: Table, hand: Hand, header: HTMLElement): HTMLElement {
  const desk = new Desk(table, hand);
  const switcher = sceneSwitcher(desk);
  header.append(switcher.element, ...headerButtons(desk));
  const tabs = Object.entries(PANELS).map(([name, build]) => {
    const panel = build(desk);
    Object.assign(panel.element, { role: "tabpanel", ariaLabel: name });
    return {
      name,
      panel,
      tab: Object.assign(
        button(name, () => show(name)),
        { role: "tab" },
      ),
    };
  });
  const tablist = el("div", { role: "tablist" }, ...tabs.map(({ tab }) => tab));
  const fold = iconButton("chevron", "Fold or unfold the console", () =>
    setFolded(fold.ariaExpanded === "true"),
  );
  const body = el("div", "panels", ...tabs.map(({ panel }) => panel.element));
  const element = el("aside", { ariaLabel: "GM console" }, el("nav", {}, tablist, fold), body);
  let current = "";

  const update = oncePerFrame(() => {
    tabs.find(({ name }) => name === current)?.panel.update();
    switcher.update();
    const waiting = desk.movesWaiting;
    const unseen = waiting > 0 && (current !== "Live" || !body.offsetParent);
    table.notices.banner(
      "queue",
      "clock",
      unseen && `${count(waiting, "move")} awaiting your approval.`,
      {
        Review: () => show("Live"),
      },
    );
  });

  function setFolded(folded: boolean): void {
    element.classList.toggle("folded", folded);
    fold.ariaExpanded = String(!folded);
    update();
  }

  function show(wanted: string): void {
    current = wanted;
    for (const { name, panel, tab } of tabs) {
      tab.ariaSelected = String(name === wanted);
      panel.element.hidden = name !== wanted;
    }
    body.scrollTo(0, 0);
    desk.readViewers();
    setFolded(false);
  }

  tablist.onkeydown = ({ key }) => {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[key];
    const next = by && tabs.at((tabs.findIndex(({ name }) => name === current) + by) % tabs.length);
    if (!next) return;
    show(next.name);
    next.tab.focus();
  };
  desk.on("change", update);
  table.room.on("status", (status) => (element.inert = status === "closed"));
  show("Live");
  setFolded(Math.min(innerWidth, innerHeight) < PHONE_PIXELS);
  return element;
}

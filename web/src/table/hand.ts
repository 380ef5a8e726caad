import type { Drag, DragOptions, Outcome } from "../client/index.js";
import type { Actions } from "../page/notices.js";
import { count, explainOutcome, holderOf, nameOf } from "../page/words.js";
import type { Table } from "./table.js";

/** The tokens that this user has picked up, by pointer or otherwise, and what becomes of them. */
export class Hand {
  drag: Drag | null = null;
  /** Held with no pointer down: by the arrow keys, or after waiting or taking over. */
  #carrying = false;

  constructor(private readonly table: Table) {}

  grab(ids: readonly string[], options: DragOptions = {}): Drag {
    this.drop();
    const { room } = this.table;
    const names = new Map(ids.map((id) => [id, nameOf(room.entities.get(id))]));
    const drag = (this.drag = room.drag(ids, options));
    drag.on("state", () => {
      if (this.drag === drag && !drag.steered.length) this.#letGo();
      this.#showHint();
    });
    drag.on("end", (outcome) => this.#report(outcome, names.get(outcome.id) ?? ""));
    return drag;
  }

  carry(ids: readonly string[], options: DragOptions = {}): Drag {
    const drag = this.grab(ids, options);
    this.#carrying = true;
    this.table.select(ids);
    this.table.surface.focus();
    this.#showHint();
    return drag;
  }

  drop(snap = false): void {
    void this.#letGo()?.drop({ snap });
  }

  cancel(): void {
    void this.#letGo()?.cancel();
  }

  #letGo(): Drag | null {
    const { drag } = this;
    this.drag = null;
    this.#carrying = false;
    this.#showHint();
    return drag;
  }

  #showHint(): void {
    const { room, notices } = this.table;
    const ids = (this.#carrying && this.drag?.steered) || [];
    const entity = room.entities.get(ids[0] ?? "");
    const what = ids.length > 1 ? count(ids.length, "token") : nameOf(entity);
    const waiting = ids.some((id) => this.drag?.state(id) === "waiting");
    const Cancel = () => this.cancel();
    notices.banner(
      "waiting",
      "clock",
      waiting && `Waiting for ${holderOf(entity)} to let go of ${what}.`,
      { Cancel },
    );
    notices.banner(
      "carrying",
      "move",
      !waiting && ids.length > 0 && `You are holding ${what}. Enter drops, Esc cancels.`,
      {
        Drop: () => this.drop(true),
        Cancel,
      },
    );
  }

  #report(outcome: Outcome, name: string): void {
    const { id, result } = outcome;
    const { room, notices } = this.table;
    const holder = holderOf(room.entities.get(id));
    const text = explainOutcome(outcome, { name, holder, gm: room.gm });
    const remedy: Actions = room.gm
      ? { "Take over": () => this.carry([id], { force: true }) }
      : { "Wait for it": () => this.carry([id], { wait: true }) };
    if (text) notices.toast(text, result === "held" ? remedy : {});
  }
}

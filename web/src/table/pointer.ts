/** Mouse, pen and touch. One pointer makes a gesture; a second turns it into a pinch. */

import { between, distance } from "../client/geometry.js";
import type { Entity, Point } from "../client/index.js";
import { changeDoor, doorNear, workDoor } from "./doors.js";
import type { Hand } from "./hand.js";
import type { Table } from "./table.js";

/** Pixels that a press may wander and still be a click. */
const CLICK_PIXELS = 4;
const DOOR_PIXELS = 18;

interface Gesture {
  move?: (at: Point, previous: Point) => void;
  end?: (moved: boolean, event: PointerEvent) => void;
  abort?: () => void;
}

export class PointerInput {
  /** Act as if Shift were down, for screens with no keyboard. */
  selecting = false;
  readonly #pointers = new Map<number, Point>();
  #gesture: Gesture = {};
  #start: Point = { x: 0, y: 0 };
  #moved = false;

  constructor(
    private readonly table: Table,
    private readonly hand: Hand,
  ) {
    const { surface, camera } = table;
    surface.onpointerdown = (event) => this.#down(event);
    surface.onpointermove = (event) => this.#move(event);
    surface.onpointerup = surface.onpointercancel = (event) => this.#up(event);
    surface.oncontextmenu = (event) => event.preventDefault();
    const zoom = (event: WheelEvent) => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
      // A trackpad's pinch comes as small steps with Ctrl down.
      const step = Math.max(-0.4, Math.min(0.4, pixels * (event.ctrlKey ? 0.01 : 0.0015)));
      camera.zoom(Math.exp(-step), this.#locate(event));
    };
    surface.addEventListener("wheel", zoom, { passive: false });
  }

  #locate({ clientX, clientY }: MouseEvent): Point {
    const { left, top } = this.table.surface.getBoundingClientRect();
    return { x: clientX - left, y: clientY - top };
  }

  #doorAt(at: Point): number {
    const { walls, camera, isLookingOnly } = this.table;
    return isLookingOnly ? -1 : doorNear(walls, camera.toWorld(at), DOOR_PIXELS / camera.scale);
  }

  #down(event: PointerEvent): void {
    const { table } = this;
    const at = this.#locate(event);
    table.surface.setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, at);
    if (this.#pointers.size > 1) {
      this.#gesture.abort?.();
      this.#gesture = this.#pan();
      this.#moved = true;
      return;
    }
    this.#start = at;
    this.#moved = false;
    const entity = table.entityAt(table.camera.toWorld(at));
    if (event.button !== 0 || table.isLookingOnly) this.#gesture = this.#pan();
    else if (event.shiftKey || this.selecting) this.#gesture = this.#select(at, entity);
    else this.#gesture = entity ? this.#drag(at, entity, event.altKey) : this.#pan();
  }

  #move(event: PointerEvent): void {
    const { camera, surface } = this.table;
    const at = this.#locate(event);
    const previous = this.#pointers.get(event.pointerId);
    if (!previous) {
      const entity = this.table.entityAt(camera.toWorld(at));
      surface.style.cursor =
        entity && this.table.mayMove(entity) ? "grab" : this.#doorAt(at) < 0 ? "" : "pointer";
      return;
    }
    this.#moved ||= distance(at, this.#start) > CLICK_PIXELS;
    if (!this.#moved) return;
    this.#pointers.set(event.pointerId, at);
    const other = [...this.#pointers].find(([id]) => id !== event.pointerId)?.[1];
    if (other) {
      camera.pan((at.x - previous.x) / 2, (at.y - previous.y) / 2);
      camera.zoom(
        (distance(at, other) || 1) / (distance(previous, other) || 1),
        between(at, other, 0.5),
      );
    } else this.#gesture.move?.(at, previous);
  }

  #up(event: PointerEvent): void {
    if (!this.#pointers.delete(event.pointerId) || this.#pointers.size) return;
    if (event.type === "pointerup") this.#gesture.end?.(this.#moved, event);
    else this.#gesture.abort?.();
    this.#gesture = {};
  }

  #pan(): Gesture {
    const { table } = this;
    return {
      move: (at, previous) => table.camera.pan(at.x - previous.x, at.y - previous.y),
      end: (moved, { button }) => {
        if (moved) return;
        const index = this.#doorAt(this.#start);
        if (index < 0) {
          this.hand.drop(true);
          table.select([]);
        } else if (button === 2 && table.room.gm) {
          void changeDoor(table, index, {
            door: table.walls[index]?.door === "locked" ? "closed" : "locked",
          });
        } else workDoor(table, index);
      },
    };
  }

  #drag(pressed: Point, entity: Entity, force: boolean): Gesture {
    const { table, hand } = this;
    const { camera, room } = table;
    if (!table.selection.has(entity.id)) table.select([entity.id]);
    const others = table
      .selected()
      .filter((other) => other.id !== entity.id && table.mayMove(other));
    const ids = [entity.id, ...others.map((other) => other.id)];
    const carried = hand.drag?.ids[0] === entity.id ? hand.drag : null;
    const grab = () => hand.grab(ids, { force: force && room.gm });
    // Taking a token withdraws its move from review, which a mere click must not do.
    let drag = carried ?? (entity.inReview && entity.holder === room.viewer ? null : grab());
    const [grip, centre] = [camera.toWorld(pressed), room.position(entity.id) ?? entity];
    return {
      move: (at) => {
        const { x, y } = camera.toWorld(at);
        (drag ??= grab()).moveTo(centre.x + x - grip.x, centre.y + y - grip.y);
      },
      end: (moved, { ctrlKey, metaKey }) => {
        if (hand.drag === drag) hand.drop(moved && !ctrlKey && !metaKey);
        if (!moved) table.select([entity.id]);
      },
      abort: () => hand.cancel(),
    };
  }

  #select(from: Point, entity: Entity | undefined): Gesture {
    const { table } = this;
    const before = [...table.selection];
    const abort = () => {
      table.box = null;
      table.redraw();
    };
    return {
      move: (to) => {
        table.box = { from, to };
        const boxed = table.entities().filter((other) => {
          const { x, y } = table.camera.toScreen(table.positionOf(other));
          return (
            (x - from.x) * (x - to.x) <= 0 && (y - from.y) * (y - to.y) <= 0 && table.mayMove(other)
          );
        });
        table.select([...before, ...boxed.map((other) => other.id)]);
      },
      end: (moved) => {
        abort();
        if (moved || !entity) return;
        const rest = before.filter((id) => id !== entity.id);
        table.select(rest.length < before.length ? rest : [...before, entity.id]);
      },
      abort,
    };
  }
}

/** What the canvas layers share. */

import type { Point } from "../client/index.js";
import { el } from "../page/dom.js";
import { ICONS, type IconName } from "../page/icons.js";
import type { Camera } from "./camera.js";

export type Context = CanvasRenderingContext2D;

export const COLOURS = {
  night: "#14161a",
  ink: "#2b2723",
  stone: "#75695a",
  paper: "#f6f0e2",
  gold: "#e6b866",
  wood: "#a5622b",
  glass: "#4f93b8",
  moss: "#6b8f55",
  secret: "#8f6bc2",
};

export const FONT = "system-ui, sans-serif";

export function pixelRatio(): number {
  return Math.min(devicePixelRatio, 2);
}

export function newContext(className = ""): Context {
  const context = el("canvas", className).getContext("2d");
  if (!context) throw new Error("this browser cannot draw on a canvas");
  return context;
}

/** Empty the layer, match it to the table's size, and draw in CSS pixels from here on. */
export function clear(context: Context, camera: Camera, ratio = pixelRatio()): void {
  const { canvas } = context;
  const [width, height] = [Math.round(camera.width * ratio), Math.round(camera.height * ratio)];
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  context.setTransform(ratio, 0, 0, ratio, 0, 0);
  context.clearRect(0, 0, camera.width + 1, camera.height + 1);
  context.lineCap = context.lineJoin = "round";
}

export function circle(context: Context, { x, y }: Point, radius: number): void {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
}

export function polyline(context: Context, points: readonly Point[]): void {
  context.beginPath();
  for (const { x, y } of points) context.lineTo(x, y);
}

export function stroke(context: Context, colour: string, width: number, dash: number[] = []): void {
  context.strokeStyle = colour;
  context.lineWidth = width;
  context.setLineDash(dash);
  context.stroke();
}

/** A stroke with a dark edge, which shows on any picture. */
export function edgedStroke(context: Context, colour: string, width: number, dash: number[] = []) {
  stroke(context, COLOURS.ink, width + 2, dash);
  stroke(context, colour, width, dash);
}

export function badge(context: Context, name: IconName, at: Point, radius: number): void {
  circle(context, at, radius);
  context.fillStyle = COLOURS.ink;
  context.fill();
  context.save();
  context.translate(at.x, at.y);
  context.scale(radius / 17, radius / 17);
  context.translate(-12, -12);
  context.strokeStyle = COLOURS.paper;
  context.lineWidth = 2.2;
  context.setLineDash([]);
  context.stroke(new Path2D(ICONS[name]));
  context.restore();
}

/** Loading a map file or a picture, chosen or dropped anywhere on the page. */

import { type Api, ApiError } from "../client/index.js";
import { el, fill } from "../page/dom.js";
import { confirmed, dialogButtons, explain, openDialog } from "../page/notices.js";
import type { Desk } from "./desk.js";

interface Report {
  scenes?: string[];
  imported?: string[];
  left_out?: string[];
}

/** `fetch` cannot report an upload's progress. */
async function upload(
  api: Api,
  method: string,
  path: string,
  file: File,
  onProgress: (fraction: number) => void,
) {
  const request = new XMLHttpRequest();
  request.open(method, api.url + path);
  request.setRequestHeader("Authorization", `Bearer ${await api.token()}`);
  request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
  await new Promise((resolve, reject) => {
    request.onload = resolve;
    request.onerror = reject;
    request.send(file);
  });
  if (request.status >= 300) throw new ApiError(request.status, request.responseText);
  return JSON.parse(request.responseText) as Report;
}

function listing(title: string, lines: readonly string[] = []): HTMLElement | false {
  return (
    lines.length > 0 &&
    el("div", {}, el("b", {}, title), el("ul", {}, ...lines.map((line) => el("li", {}, line))))
  );
}

/** The id that a file's scene asks for. The server adds a number if it is taken. */
function sceneIdFor({ name }: File): string {
  const words = name
    .replace(/\.[^.]*$/, "")
    .toLowerCase()
    .match(/[a-z0-9]+/g);
  return words?.join("-").slice(0, 64) ?? "map";
}

/** A map becomes a new scene, so it can replace nothing. A picture is for the scene on show. */
export async function importFile(desk: Desk, file: File, level: string): Promise<void> {
  const isPicture = file.type.startsWith("image/");
  const query = new URLSearchParams({ scene: sceneIdFor(file), add: "true", level });
  const path = isPicture ? desk.room.inScene("/picture") : `/import?${query.toString()}`;
  const consequence = `It is stretched over the whole of ${desk.nameOfScene(desk.room.sceneId)}, in place of the present picture.`;
  if (isPicture && !(await confirmed(`Load ${file.name}?`, consequence, "Replace picture"))) return;

  const progress = el("progress", { value: 0, ariaLabel: "Upload" });
  const stage = el("p", {}, "Uploading…");
  const body = el("div", { role: "status" }, stage, progress);
  openDialog(file.name, body, dialogButtons("Close"));
  try {
    const report = await upload(
      desk.room.api,
      isPicture ? "PUT" : "POST",
      path,
      file,
      (fraction) => {
        progress.value = fraction;
        stage.textContent =
          fraction < 1 ? `Uploading… ${Math.round(100 * fraction)}%` : "Reading the map…";
        if (fraction === 1) progress.removeAttribute("value");
      },
    );
    const [added] = report.scenes ?? [];
    if (added) await desk.showScene(added);
    const advice =
      "It is a new scene, and the players are where they were. To bring them, select their tokens and use Send to, under Tokens.";
    const next = added && desk.players.length > 0 && el("p", {}, advice);
    fill(
      body,
      el("p", {}, "Loaded."),
      listing("Imported", report.imported),
      listing("Left out", report.left_out),
      next,
    );
  } catch (error) {
    fill(body, el("p", {}, `It was not loaded: ${explain(error)}.`));
  }
}

export function acceptDrops(onFile: (file: File) => void): void {
  const mark = (event: DragEvent, over: boolean) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", over);
  };
  addEventListener("dragover", (event) => mark(event, true));
  addEventListener("dragleave", (event) => mark(event, false));
  addEventListener("drop", (event) => {
    mark(event, false);
    const file = event.dataTransfer?.files[0];
    if (file) onFile(file);
  });
}

/** Loading a map file or a picture, chosen or dropped anywhere on the page. */

import { type Api, ApiError } from "../client/index.js";
import { el, fill } from "../page/dom.js";
import { confirmed, dialogButtons, explain, openDialog } from "../page/notices.js";
import type { Desk } from "./desk.js";

interface Report {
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

export async function importFile(desk: Desk, file: File, level: string): Promise<void> {
  const isPicture = file.type.startsWith("image/");
  const consequence = isPicture
    ? "It is stretched over the whole map, in place of the present picture."
    : "It replaces the map, the walls and every token. Players keep their links, and the timeline can bring the old map back.";
  if (
    !(await confirmed(
      `Load ${file.name}?`,
      consequence,
      isPicture ? "Replace picture" : "Replace map",
    ))
  )
    return;

  const progress = el("progress", { value: 0, ariaLabel: "Upload" });
  const stage = el("p", {}, "Uploading…");
  const body = el("div", { role: "status" }, stage, progress);
  openDialog(file.name, body, dialogButtons("Close"));
  const path = isPicture ? "/picture" : `/import${level && `?level=${encodeURIComponent(level)}`}`;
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
    const next =
      !isPicture &&
      desk.players.length > 0 &&
      el("p", {}, "Under People, give each player a token on the new map.");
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

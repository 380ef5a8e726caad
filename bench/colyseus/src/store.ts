// Group commit: whatever arrives while one transaction is on its way to disk shares the next.
import { Worker } from "node:worker_threads";

export type Move = [entity: string, viewer: string, fromX: number, fromY: number, x: number, y: number];

export type Job =
  | { kind: "create"; room: string; document: string }
  | { kind: "move"; room: string; seq: number; move: Move }
  | { kind: "events"; room: string; after: number };

export class Store {
  private readonly worker: Worker;
  private jobs: Job[] = [];
  private waiting: ((result: unknown) => void)[] = [];
  private writing: ((result: unknown) => void)[] = [];

  constructor(path: string) {
    this.worker = new Worker(new URL("store-worker.js", import.meta.url), { workerData: path });
    this.worker.on("message", (results: unknown[]) => {
      this.writing.splice(0).forEach((resolve, i) => resolve(results[i]));
      this.flush();
    });
  }

  /** Resolves once the job's transaction is on disk. */
  run(job: Job): Promise<unknown> {
    return new Promise((resolve) => {
      this.jobs.push(job);
      this.waiting.push(resolve);
      this.flush();
    });
  }

  private flush(): void {
    if (this.writing.length || !this.jobs.length) return;
    this.worker.postMessage(this.jobs);
    [this.writing, this.waiting, this.jobs] = [this.waiting, [], []];
  }
}

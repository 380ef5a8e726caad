import { retryDelay } from "./connection.js";
import { newId } from "./ids.js";

/** A proxy or a node gives these while a room is restarting or changing node. */
const PASSING_STATUSES = new Set([502, 503, 504]);
/** No attempt at a write begins later than this after the first. */
const RETRY_MS = 30_000;
/** An answer counts as lost after this long, plus the time to upload the body over a slow link. */
const ANSWER_MS = 15_000;
const SLOW_BYTES_PER_MS = 20;

/** A token, or a function that gives a current one. */
export type TokenSource = string | (() => string | Promise<string>);

/** The HTTP API refused a call. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    body: string,
  ) {
    super(causeIn(body) ?? `the server answered ${status}`);
  }
}

function causeIn(body: string): string | null {
  try {
    const { error } = JSON.parse(body) as { error: { field: string | null; cause: string } };
    return error.field ? `${error.field}: ${error.cause}` : error.cause;
  } catch {
    return null; // A proxy's error page.
  }
}

/** One room's HTTP routes. Paths are those of docs/http-api.md, such as `/scene`. */
export class Api {
  readonly #token: TokenSource;

  constructor(
    readonly url: string,
    token: TokenSource,
  ) {
    this.#token = token;
  }

  async token(): Promise<string> {
    return typeof this.#token === "string" ? this.#token : this.#token();
  }

  /** Returns the response, or throws ApiError. A write is retried, and takes effect only once. */
  async fetch(
    method: string,
    path: string,
    body?: unknown,
    headers?: HeadersInit,
  ): Promise<Response> {
    return this.#send(method, path, body, headers);
  }

  /** A GET that fails unless its whole answer comes within this many milliseconds. */
  read(path: string, patience: number): Promise<Response> {
    return this.#send("GET", path, undefined, undefined, AbortSignal.timeout(patience));
  }

  async #send(
    method: string,
    path: string,
    body?: unknown,
    headers?: HeadersInit,
    signal?: AbortSignal,
  ): Promise<Response> {
    const request = {
      method,
      signal,
      headers: new Headers(headers),
      body: body === undefined ? null : JSON.stringify(body),
    };
    if (request.body && !request.headers.has("Content-Type"))
      request.headers.set("Content-Type", "application/json");
    request.headers.set("Authorization", `Bearer ${await this.token()}`);
    const isRead = ["GET", "HEAD"].includes(method.toUpperCase());
    const response = await (isRead
      ? fetch(this.url + path, request)
      : write(this.url + path, request));
    if (!response.ok) throw new ApiError(response.status, await response.text());
    return response;
  }

  /** Returns the answer's JSON, or throws ApiError. */
  async call<Reply = unknown>(
    method: string,
    path: string,
    body?: unknown,
    headers?: HeadersInit,
  ): Promise<Reply> {
    return (await (await this.fetch(method, path, body, headers)).json()) as Reply;
  }
}

/** Every attempt has the same key, by which the server knows a write that it has already made. */
async function write(
  url: string,
  request: { method: string; headers: Headers; body: string | null },
): Promise<Response> {
  if (!request.headers.has("Idempotency-Key")) request.headers.set("Idempotency-Key", newId());
  const patience = ANSWER_MS + Math.ceil((request.body?.length ?? 0) / SLOW_BYTES_PER_MS);
  const deadline = Date.now() + RETRY_MS;
  for (let failures = 0; ; failures++) {
    const delay = retryDelay(failures);
    const isLast = () => Date.now() + delay > deadline;
    try {
      const response = await fetch(url, { ...request, signal: AbortSignal.timeout(patience) });
      // An answer can be lost after its headers too, so the whole of it is read here.
      const content = await response.arrayBuffer();
      if (!PASSING_STATUSES.has(response.status) || isLast())
        return new Response(content.byteLength ? content : null, response);
    } catch (error) {
      if (isLast()) throw error;
    }
    await new Promise((resolve) => setTimeout(resolve, delay));
  }
}

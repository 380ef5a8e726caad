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

  /** Returns the response, or throws ApiError. */
  async fetch(method: string, path: string, body?: unknown): Promise<Response> {
    const headers = new Headers({ Authorization: `Bearer ${await this.token()}` });
    if (body !== undefined) headers.set("Content-Type", "application/json");
    const response = await fetch(this.url + path, { method, headers, body: JSON.stringify(body) });
    if (!response.ok) throw new ApiError(response.status, await response.text());
    return response;
  }

  /** Returns the answer's JSON, or throws ApiError. */
  async call<Reply = unknown>(method: string, path: string, body?: unknown): Promise<Reply> {
    return (await (await this.fetch(method, path, body)).json()) as Reply;
  }
}

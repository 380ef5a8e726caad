/** One WebSocket at a time: redirects, reconnecting with jitter, and giving up for a cause. */

const SUBPROTOCOL = "descent-lease.v1";
const REDIRECT = 4307;
const BAD_TOKEN = 4401;
/** Trying again cannot help after these. */
const FINAL_CODES = new Set([1009, 4400, 4403, 4404, 4426]);
/** Nodes can point at each other for a moment while a room moves. */
const MAX_REDIRECTS = 3;
/** A room speaks every second, so this much silence means a dead link. */
const SILENT_SECONDS = 4;
/** The first message can take longer: the room may be loading, or changing node. */
const JOIN_SECONDS = 20;

export interface Closure {
  code: number;
  reason: string;
}

export interface ConnectionOptions {
  url: string;
  /** The scene to ask for, if any, on each attempt. */
  scene: () => string | undefined;
  token: () => Promise<string>;
  /** Whether asking for the token again may give a better one. */
  refreshes: boolean;
  WebSocket: typeof WebSocket;
  onMessage: (bytes: Uint8Array) => void;
  onLost: (closure: Closure, final: boolean) => void;
}

/** The first retries come soon enough to take a lease back; later ones spread a crowd out. */
export function retryDelay(failures: number): number {
  return Math.min(8000, 250 * 2 ** failures) * (0.25 + 0.75 * Math.random());
}

export class Connection {
  readonly #options: ConnectionOptions;
  #socket: WebSocket | null = null;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #failures = 0;
  #redirects = 0;
  #tokenRefused = false;
  #closed = false;

  constructor(options: ConnectionOptions) {
    this.#options = options;
    void this.#open(options.url);
  }

  send(bytes: Uint8Array): void {
    if (this.#socket?.readyState === 1) this.#socket.send(bytes as Uint8Array<ArrayBuffer>);
  }

  close(closure: Closure = { code: 1000, reason: "" }): void {
    if (this.#closed) return;
    this.#closed = true;
    this.#abandonSocket();
    this.#options.onLost(closure, true);
  }

  /** Replace the socket at once, so as to ask for another scene. */
  reopen(): void {
    this.#abandonSocket();
    void this.#open(this.#options.url);
  }

  async #open(url: string): Promise<void> {
    let token;
    try {
      token = await this.#options.token();
    } catch {
      this.#lost({ code: 1006, reason: "no token could be had" });
      return;
    }
    if (this.#closed) return;
    try {
      const [address, scene] = [new URL(url), this.#options.scene()];
      if (scene) address.searchParams.set("scene", scene);
      this.#listen(new this.#options.WebSocket(address.href, [SUBPROTOCOL, `bearer.${token}`]));
    } catch {
      // The browser's own message would quote the token.
      const closure = { code: BAD_TOKEN, reason: "the token or the address is malformed" };
      if (url === this.#options.url) this.close(closure);
      else this.#lost({ code: 1006, reason: "the redirect cannot be followed" });
    }
  }

  #listen(socket: WebSocket): void {
    this.#socket = socket;
    // Counted a second at a time, so that a page that was frozen reads its messages first.
    let patience = JOIN_SECONDS;
    const watch = () => {
      if (patience-- > 0) this.#timer = setTimeout(watch, 1000);
      else this.#lost({ code: 1006, reason: "the server went silent" });
    };
    watch();
    socket.binaryType = "arraybuffer";
    socket.onmessage = ({ data }: MessageEvent<ArrayBuffer>) => {
      patience = SILENT_SECONDS;
      this.#failures = this.#redirects = 0;
      this.#tokenRefused = false;
      this.#options.onMessage(new Uint8Array(data));
    };
    socket.onclose = ({ code, reason }) => this.#lost({ code, reason });
    // A close follows every error, and Node.js throws an error that has no listener.
    socket.onerror = () => undefined;
  }

  #lost(closure: Closure): void {
    if (this.#closed) return;
    const badToken = closure.code === BAD_TOKEN;
    if (
      FINAL_CODES.has(closure.code) ||
      (badToken && (this.#tokenRefused || !this.#options.refreshes))
    ) {
      this.close(closure);
      return;
    }
    this.#tokenRefused = badToken;
    this.#abandonSocket();
    if (closure.code === REDIRECT && this.#redirects++ < MAX_REDIRECTS) {
      void this.#open(closure.reason);
      this.#options.onLost(closure, false);
      return;
    }
    this.#redirects = 0;
    const { url, onLost } = this.#options;
    this.#timer = setTimeout(() => void this.#open(url), retryDelay(this.#failures++));
    onLost(closure, false);
  }

  #abandonSocket(): void {
    clearTimeout(this.#timer);
    if (!this.#socket) return;
    this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close();
    this.#socket = null;
  }
}

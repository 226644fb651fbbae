import type { SessionEvent } from "@margent/chat/protocol";
import type { Banner, Method, Params, Result, Transport } from "@margent/chat/transport";
import { addressOf } from "./address";

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 4000;

/** Each banner starts with this, so that the chat view does not repeat it for every failed request. */
const OFFLINE = "Margent is not connected.";

export class Refusal extends Error {
  constructor(
    message: string,
    readonly code: number,
  ) {
    super(message);
  }
}

interface Message {
  id?: number | null;
  result?: unknown;
  error?: { code: number; message: string };
  params?: { result: SessionEvent };
}

/** JSON-RPC over a WebSocket that reconnects by itself. While it is down, requests fail and never queue. */
export class Connection implements Transport {
  private socket?: WebSocket;
  private readonly waiting = new Map<
    number,
    { resolve(result: unknown): void; reject(error: Error): void }
  >();
  private lastId = 0;
  private readonly eventListeners: ((event: SessionEvent) => void)[] = [];
  private readonly reconnectListeners: (() => void)[] = [];
  private retryMs = FIRST_RETRY_MS;
  private retryTimer?: number;
  private readonly firstAttempt = this.connect();

  constructor(private readonly showBanner: (banner?: Banner) => void) {}

  async request<M extends Method>(method: M, params: Params<M>): Promise<Result<M>> {
    await this.firstAttempt;
    return this.send(this.socket, method, params) as Promise<Result<M>>;
  }

  /** Events are asked for only if someone listens by the time that the socket opens. */
  onEvent(listener: (event: SessionEvent) => void): void {
    this.eventListeners.push(listener);
  }

  onReconnect(listener: () => void): void {
    this.reconnectListeners.push(listener);
  }

  private send(socket: WebSocket | undefined, method: string, params?: unknown): Promise<unknown> {
    if (socket?.readyState !== WebSocket.OPEN) return Promise.reject(new Error(OFFLINE));
    const id = ++this.lastId;
    socket.send(JSON.stringify({ jsonrpc: "2.0", id, method, params }, wellFormed));
    return new Promise((resolve, reject) => this.waiting.set(id, { resolve, reject }));
  }

  private receive({ id, result, error, params }: Message): void {
    if (params) {
      for (const listener of this.eventListeners) listener(params.result);
    } else if (typeof id === "number") {
      if (error) this.waiting.get(id)?.reject(new Refusal(error.message, error.code));
      else this.waiting.get(id)?.resolve(result);
      this.waiting.delete(id);
    } else if (error) {
      // The server could not read a request, not even its id.
      this.rejectAll(new Refusal(error.message, error.code));
    }
  }

  private rejectAll(error: Error): void {
    for (const request of this.waiting.values()) request.reject(error);
    this.waiting.clear();
  }

  /** Says whether the server is there. */
  private async connect(): Promise<boolean> {
    const socket = new WebSocket(`ws://${location.host}${addressOf("/ws")}`);
    socket.addEventListener("message", (event: MessageEvent<string>) =>
      this.receive(JSON.parse(event.data) as Message),
    );
    socket.addEventListener("close", () => void this.dropped());
    try {
      await new Promise((resolve, reject) => {
        socket.addEventListener("open", resolve);
        socket.addEventListener("close", reject);
      });
      if (this.eventListeners.length > 0) await this.send(socket, "agent/subscribe");
    } catch {
      socket.close();
      return false;
    }
    this.socket = socket;
    this.retryMs = FIRST_RETRY_MS;
    return true;
  }

  private async dropped(): Promise<void> {
    const retry = { label: "Try now", run: () => void this.retry() };
    const message = `${OFFLINE} Reconnecting…`;
    if (this.retryMs === FIRST_RETRY_MS) this.showBanner({ level: "warning", message, actions: [retry] });
    this.socket = undefined;
    this.rejectAll(new Error(OFFLINE));
    if (await tokenIsRefused()) {
      const message = `${OFFLINE} It was restarted, so this page's link is no longer valid. Open the new link that it printed.`;
      this.showBanner({ level: "error", message, actions: [] });
      return;
    }
    this.retryTimer = setTimeout(() => void this.retry(), this.retryMs);
    this.retryMs = Math.min(this.retryMs * 2, LONGEST_RETRY_MS);
  }

  private async retry(): Promise<void> {
    if (this.retryTimer === undefined) return;
    clearTimeout(this.retryTimer);
    this.retryTimer = undefined;
    if (!(await this.connect())) return;
    this.showBanner(undefined);
    for (const listener of this.reconnectListeners) listener();
  }
}

/** A WebSocket that fails does not say why. */
async function tokenIsRefused(): Promise<boolean> {
  const signal = AbortSignal.timeout(LONGEST_RETRY_MS);
  const response = await fetch(addressOf("/status"), { cache: "no-store", signal }).catch(() => undefined);
  return response?.status === 401;
}

/** Half of a surrogate pair, which a text field can hold, is not JSON to the server. */
function wellFormed(_key: string, value: unknown): unknown {
  return typeof value === "string" ? value.toWellFormed() : value;
}

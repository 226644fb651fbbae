import type { Opened, SessionEvent } from "./protocol";
import { messageOf, type Host, type Transport } from "./transport";

export interface SessionListener {
  opened(opened: Opened): void;
  event(event: SessionEvent): void;
  failed(error: unknown): void;
}

/** Follows one session at a time, so that the listener hears each event once and in order. */
export class Session {
  private current: Promise<string | undefined> = Promise.resolve(undefined);
  private shown?: { sessionId: string; seq: number };
  private stored: boolean;
  /** Events that arrived while a session was opening. */
  private held?: SessionEvent[];

  constructor(
    private readonly transport: Transport,
    private readonly host: Host,
    private readonly listener: SessionListener,
  ) {
    this.stored = host.state.stored ?? false;
    transport.onEvent((event) => this.receive(event));
    transport.onReconnect(() => this.restore());
  }

  /** The session's id, once whatever is opening has opened. */
  async id(): Promise<string> {
    if ((await this.current) === undefined) this.restore();
    const id = await this.current;
    if (id === undefined) throw new Error("No session is open.");
    return id;
  }

  start(): void {
    this.open(() => this.transport.request("agent/newSession", {}));
  }

  resume(sessionId: string): void {
    this.open(() => this.transport.request("agent/resumeSession", { sessionId }));
  }

  /** Returns to the last session. One without messages does not outlive its server. */
  restore(): void {
    this.open(async () => {
      const sessionId = this.shown?.sessionId ?? this.host.state.sessionId;
      if (sessionId === undefined) return this.transport.request("agent/newSession", {});
      try {
        return await this.transport.request("agent/resumeSession", { sessionId });
      } catch (error) {
        const opened = await this.transport.request("agent/newSession", {});
        if (this.stored) {
          const message = `The last session could not be resumed: ${messageOf(error)}`;
          const notice = { type: "notice", data: { level: "warning", message } } as const;
          opened.events.push({ ...notice, sessionId: opened.sessionId, seq: 0 });
        }
        return opened;
      }
    });
  }

  private open(load: () => Promise<Opened>): void {
    this.current = this.current.then(async () => {
      const held: SessionEvent[] = (this.held = []);
      try {
        const opened = await load();
        this.shown = { sessionId: opened.sessionId, seq: opened.seq };
        this.stored = opened.events.some((event) => event.type === "user_message");
        this.host.remember({ sessionId: opened.sessionId, stored: this.stored });
        this.listener.opened(opened);
      } catch (error) {
        this.listener.failed(error);
      }
      this.held = undefined;
      for (const event of held) this.receive(event);
      return this.shown?.sessionId;
    });
  }

  private receive(event: SessionEvent): void {
    if (this.held) {
      this.held.push(event);
      return;
    }
    if (event.sessionId !== this.shown?.sessionId || event.seq <= this.shown.seq) return;
    if (event.type === "message_end" && !this.stored) {
      this.stored = true;
      this.host.remember({ stored: true });
    }
    if (event.type === "session_changed") this.resume(event.data.sessionId);
    else this.listener.event(event);
  }
}

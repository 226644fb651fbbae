import type { Location, Opened, PromptParams, SessionEvent, Status } from "@margent/chat/protocol";
import type { Method, Params, Result, ViewState } from "@margent/chat/transport";
import { realpath } from "node:fs/promises";
import { resolve } from "node:path";
import * as vscode from "vscode";
import type { LastEditor } from "./editors";
import type { CommandBanner, ToPage } from "./messages";
import { localUri, within } from "./paths";
import type { Reviews } from "./review/reviews";
import { Server, type ServerOptions } from "./server";

const SHOW_LOG = { label: "Show Log", command: "margent.showLog" };
const SETTINGS = { label: "Open Settings", command: "margent.openSettings" };

export interface WorkspaceListener {
  message(workspace: Workspace, message: ToPage): void;
  /** The status, the open questions or the banner changed. */
  changed(workspace: Workspace): void;
}

/** A folder, its server, and what the rest of the window shows of the session open in its chat. */
export class Workspace {
  readonly server: Server;
  sessionId?: string;
  status?: Status;
  readonly questions = new Set<string>();
  state: ViewState;
  /** An inline edit's turn is running. */
  editingInline = false;
  private crashed = false;
  /** The latest request that opens a session. */
  private opening?: Promise<unknown>;
  /** Events that arrived while it was under way, which its answer may be too old to hold. */
  private early?: SessionEvent[];
  private inlineAnswered?: () => void;

  constructor(
    private readonly options: ServerOptions & { lastEditor: LastEditor; demo: boolean },
    private readonly reviews: Reviews,
    private readonly listener: WorkspaceListener,
  ) {
    this.state = options.context.workspaceState.get(this.stateKey, {});
    this.server = new Server(options, {
      event: (event) => this.receive(event),
      changed: () => listener.changed(this),
      lost: (crashed) => this.lost(crashed),
    });
  }

  get folder(): vscode.WorkspaceFolder {
    return this.options.folder;
  }

  get banner(): CommandBanner | undefined {
    const { failure, version } = this.server;
    const own = (this.options.context.extension.packageJSON as { version: string }).version;
    if (failure !== undefined) {
      const retry = { label: "Try Again", command: "margent.restart" };
      return { level: "error", message: failure, actions: [retry, SETTINGS, SHOW_LOG] };
    }
    if (this.crashed) {
      return {
        level: "warning",
        message: "Margent's server stopped and was restarted.",
        actions: [SHOW_LOG],
      };
    }
    if (version !== undefined && version !== own) {
      const message = `The server is version ${version} and the extension ${own}. Update one, or clear margent.serverPath.`;
      return { level: "warning", message, actions: [SETTINGS] };
    }
    if (!this.options.demo) return undefined;
    const leave = { label: "Leave the Demo", command: "margent.leaveDemo" };
    return {
      level: "info",
      message: "Demo: a scripted model in a sample project. Send any message.",
      actions: [leave],
    };
  }

  /** A request from the chat or a command, with what only this window knows. */
  async request<M extends Method>(method: M, params: Params<M>): Promise<Result<M>> {
    if (method === "agent/confirm") await this.flush([(params as Params<"agent/confirm">).id]);
    if (method === "agent/reviewAll") await this.flush((params as Params<"agent/reviewAll">).ids);
    if (method === "agent/prompt") {
      params = { ...params, cursor: this.options.lastEditor.cursor };
      this.crashed = false;
      this.listener.changed(this);
    }
    const result = this.server.request(method, params);
    if (method === "agent/newSession" || method === "agent/resumeSession") {
      const early = (this.early = []);
      this.opening = result.then((opened) => this.opened(opened as Opened, early));
      await this.opening.finally(() => {
        if (this.early === early) this.early = undefined;
      });
    }
    return result;
  }

  /** The session that the chat shows, or would show if it were open. */
  async session(): Promise<string> {
    await this.opening?.catch(() => undefined);
    if (this.sessionId !== undefined) return this.sessionId;
    const last = this.state.sessionId;
    const resumed =
      last && (await this.request("agent/resumeSession", { sessionId: last }).catch(() => undefined));
    const { sessionId } = resumed || (await this.request("agent/newSession", {}));
    if (!resumed) this.remember({ sessionId, stored: false });
    return sessionId;
  }

  /** Settles once the model has answered, with a change or without. */
  async editInline(params: PromptParams): Promise<void> {
    if (this.editingInline) throw new Error("Finish or cancel the last edit first.");
    const answered = new Promise<void>((resolve) => (this.inlineAnswered = resolve));
    this.editingInline = true;
    await this.request("agent/prompt", params).catch((error: unknown) => {
      this.editingInline = false;
      throw error;
    });
    await answered;
  }

  post(message: ToPage): void {
    this.listener.message(this, message);
  }

  remember(change: ViewState): void {
    this.state = { ...this.state, ...change };
    // Images are too large for VS Code's storage, so they last only as long as the window.
    const attachments = this.state.attachments?.filter(({ data }) => data === undefined);
    if (!this.options.demo)
      void this.options.context.workspaceState.update(this.stateKey, { ...this.state, attachments });
  }

  async openFile({ path, line }: Location): Promise<void> {
    const uri = await localUri(this.folder, resolve(await this.root(), path));
    await vscode.workspace.fs.stat(uri).then(undefined, () => {
      throw new Error(`There is no file ${path} in this workspace.`);
    });
    const start = new vscode.Position(Math.max(line - 1, 0), 0);
    await vscode.commands.executeCommand("vscode.open", uri, { selection: new vscode.Range(start, start) });
  }

  /** The path that the server and the model know a document by. */
  async pathOf({ scheme, fsPath }: vscode.Uri): Promise<string | undefined> {
    if (scheme !== "file") return undefined;
    const file = await realpath(fsPath).catch(() => fsPath);
    return within(await this.root(), file) ?? file;
  }

  private async flush(ids: string[]): Promise<void> {
    for (const id of ids) await this.reviews.find(id)?.flush();
  }

  private async root(): Promise<string> {
    return (await this.server.request("agent/info", {})).workspace;
  }

  private get stateKey(): string {
    return `chat ${this.folder.uri.toString()}`;
  }

  private opened({ sessionId, status, events }: Opened, early: SessionEvent[]): void {
    this.sessionId = sessionId;
    this.status = status;
    this.questions.clear();
    for (const event of events) if (event.type === "confirm_request") this.note(event);
    for (const event of early) this.count(event);
    this.reviews.closeOrphans(this);
    this.listener.changed(this);
  }

  private receive(event: SessionEvent): void {
    this.post({ type: "event", event });
    this.early?.push(event);
    this.note(event);
    if (event.type === "final") this.editingInline = false;
    if (event.type === "final" || event.type === "confirm_request") this.inlineAnswered?.();
  }

  private count({ sessionId, type, data }: SessionEvent): void {
    if (type === "confirm_request" && sessionId === this.sessionId) this.questions.add(data.id);
    else if (type === "confirm_resolved") this.questions.delete(data.id);
  }

  private note(event: SessionEvent): void {
    this.count(event);
    if (event.type === "status") {
      if (event.sessionId === this.sessionId) this.status = event.data;
    } else if (event.type === "confirm_request") {
      if (event.data.change) this.reviews.offer(this, event.data, event.data.change);
    } else if (event.type === "confirm_resolved") {
      this.reviews.resolve(event.data);
    } else {
      return;
    }
    this.listener.changed(this);
  }

  private lost(crashed: boolean): void {
    const { sessionId } = this;
    this.crashed = crashed;
    this.sessionId = this.status = undefined;
    this.editingInline = false;
    this.inlineAnswered?.();
    this.questions.clear();
    this.reviews.orphan(this);
    this.listener.changed(this);
    this.post({ type: "reconnect" });
    // With no chat to reopen the session, its reviews would wait for ever.
    if (this.reviews.all.some((review) => review.workspace === this))
      this.request("agent/resumeSession", { sessionId }).catch(() => undefined);
  }
}

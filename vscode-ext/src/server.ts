import type { SaveParams, SessionEvent } from "@margent/chat/protocol";
import { messageOf, type Method, type Params, type Result } from "@margent/chat/transport";
import { spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { homedir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import * as vscode from "vscode";
import { CloseAction, ErrorAction, LanguageClient, RevealOutputChannelOn } from "vscode-languageclient/node";
import { Buffers } from "./buffers";
import type { Language } from "./language/language";

/** More crashes than this within a minute, and restarting is left to the user. */
const MAX_CRASHES = 3;
const STOP_MS = 3000;

export function serverPath(context: vscode.ExtensionContext): string {
  const configured = vscode.workspace.getConfiguration("margent").get("serverPath", "").trim();
  const bundled = join(
    context.extensionPath,
    "server",
    process.platform === "win32" ? "margent.exe" : "margent",
  );
  return configured.replace(/^~(?=[\\/])/, homedir()) || bundled;
}

export interface ServerOptions {
  folder: vscode.WorkspaceFolder;
  context: vscode.ExtensionContext;
  log: vscode.LogOutputChannel;
  language: Language;
  environment(): Promise<NodeJS.ProcessEnv>;
}

export interface ServerListener {
  event(event: SessionEvent): void;
  /** `version` or `failure` changed. */
  changed(): void;
  /** The process is gone, and the next request starts another. */
  lost(crashed: boolean): void;
}

/** One `margent lsp`, started by the first request. */
export class Server {
  version?: string;
  /** Why requests are refused until `restart`. */
  failure?: string;
  private running?: Promise<{ client: LanguageClient; buffers: Buffers }>;
  private child?: ChildProcess;
  /** How to fail each unanswered request. */
  private readonly waiting = new Set<(error: Error) => void>();
  private crashes: number[] = [];

  constructor(
    private readonly options: ServerOptions,
    private readonly listener: ServerListener,
  ) {}

  async request<M extends Method>(method: M, params: Params<M>): Promise<Result<M>> {
    if (this.failure !== undefined) throw new Error(this.failure);
    const { client } = await (this.running ??= this.start());
    return new Promise((resolve, reject) => {
      this.waiting.add(reject);
      void client
        .sendRequest<Result<M>>(method, params)
        .then(resolve, reject)
        .finally(() => this.waiting.delete(reject));
    });
  }

  async restart(): Promise<void> {
    await this.stop();
    this.failure = this.version = undefined;
    this.crashes = [];
    this.listener.lost(false);
  }

  async stop(): Promise<void> {
    const running = this.running?.catch(() => undefined);
    const { child } = this;
    const politely = async (): Promise<void> => {
      await (await running)?.client.dispose();
      if (child?.exitCode === null && child.signalCode === null) await once(child, "exit");
    };
    await Promise.race([politely().catch(() => undefined), setTimeout(STOP_MS, undefined, { ref: false })]);
    // One that hangs would go on holding its session's lock.
    if (child?.kill("SIGKILL")) await once(child, "exit");
    (await running)?.buffers.dispose();
    for (const reject of this.waiting) reject(new Error("Margent's server stopped."));
    this.running = this.child = undefined;
  }

  private async start(): Promise<{ client: LanguageClient; buffers: Buffers }> {
    const path = serverPath(this.options.context);
    const buffers: Buffers = new Buffers(() => client);
    const client = this.createClient(path, buffers);
    try {
      await client.start();
    } catch (error) {
      buffers.dispose();
      const cause =
        (error as NodeJS.ErrnoException).code === "ENOENT" ? "there is no such file" : messageOf(error);
      this.failure = `Margent's server (${path}) did not start: ${cause}. Check the setting margent.serverPath.`;
      this.listener.changed();
      throw new Error(this.failure, { cause: error });
    }
    this.version = client.initializeResult?.serverInfo?.version ?? "unknown";
    this.listener.changed();
    return { client, buffers };
  }

  private createClient(path: string, buffers: Buffers): LanguageClient {
    const { folder, log, language } = this.options;
    const launch = async () => {
      // Started outside the workspace, so that no file in it can pass for the binary.
      const child = spawn(path, ["lsp"], {
        cwd: homedir(),
        env: await this.options.environment(),
        windowsHide: true,
      });
      await once(child, "spawn");
      return (this.child = child);
    };
    const client = new QuietClient("margent", "Margent", launch, {
      // Every file: the server's workspace can be wider than the folder.
      documentSelector: [{ scheme: "file" }],
      workspaceFolder: folder,
      initializationOptions: { save: true, language: true },
      initializationFailedHandler: () => false,
      middleware: buffers.middleware,
      outputChannel: log,
      revealOutputChannelOn: RevealOutputChannelOn.Never,
      errorHandler: {
        error: () => ({ action: ErrorAction.Continue }),
        closed: () => {
          buffers.dispose();
          if (client.initializeResult) this.crashed();
          return { action: CloseAction.DoNotRestart, message: "The server stopped." };
        },
      },
    });
    client.onNotification("agent/event", (event: SessionEvent) => this.listener.event(event));
    client.onRequest("agent/save", (params: SaveParams) => buffers.save(params));
    language.serve(client, folder);
    return client;
  }

  private crashed(): void {
    this.running = undefined;
    this.crashes = [...this.crashes.filter((time) => Date.now() - time < 60_000), Date.now()];
    if (this.crashes.length > MAX_CRASHES)
      this.failure = "Margent's server keeps stopping. The log may say why.";
    this.listener.lost(true);
  }
}

/** Logs its errors without pop-ups: the chat shows them, with what to do. */
class QuietClient extends LanguageClient {
  override error(message: string, data?: unknown): void {
    super.error(message, data, false);
  }
}

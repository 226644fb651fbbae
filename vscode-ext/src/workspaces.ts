import { execFile } from "node:child_process";
import { mkdtemp } from "node:fs/promises";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import * as vscode from "vscode";
import type { LastEditor } from "./editors";
import type { Language } from "./language/language";
import type { ToPage } from "./messages";
import type { Reviews } from "./review/reviews";
import { serverPath } from "./server";
import type { SetUp } from "./set-up";
import { Workspace } from "./workspace";

/** The demo neither stores a session nor depends on the user's mode. */
const DEMO_SETTINGS = { AGENT_PROVIDER: "fake", AGENT_SESSION_STORE: "memory", AGENT_PERMISSIONS: "ask" };

/** The window's folders, each with a server of its own, and which of them the chat shows. */
export class Workspaces {
  private readonly started = new Map<string, Workspace>();
  private selected?: Workspace;
  private demo?: Workspace;
  private readonly changes = new vscode.EventEmitter<void>();
  private readonly messages = new vscode.EventEmitter<{ workspace: Workspace; message: ToPage }>();
  /** Another workspace is shown, or the shown one changed. */
  readonly onDidChange = this.changes.event;
  /** A workspace has something for its chat. */
  readonly onMessage = this.messages.event;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly log: vscode.LogOutputChannel,
    private readonly setUp: SetUp,
    private readonly reviews: Reviews,
    private readonly language: Language,
    private readonly lastEditor: LastEditor,
  ) {}

  /** The current workspace, without settling which that is. */
  get inUse(): Workspace | undefined {
    return this.selected;
  }

  /** At first this is the folder of the active file. */
  get current(): Workspace | undefined {
    if (this.selected) return this.selected;
    const file = vscode.window.activeTextEditor?.document.uri;
    const folder =
      (file && vscode.workspace.getWorkspaceFolder(file)) ?? vscode.workspace.workspaceFolders?.[0];
    return (this.selected = folder && this.of(folder));
  }

  require(): Workspace {
    const { current } = this;
    if (!current) throw new Error("Margent works in a folder. Open one first.");
    return current;
  }

  select(folder: vscode.WorkspaceFolder): void {
    this.selected = this.of(folder);
    this.changes.fire();
  }

  /** Switches to the folder that holds the file, if one does. */
  selectFor(file: vscode.Uri): Workspace {
    const folder = vscode.workspace.getWorkspaceFolder(file);
    if (folder) this.select(folder);
    return this.require();
  }

  async startDemo(): Promise<void> {
    await this.leaveDemo();
    const path = join(await mkdtemp(join(tmpdir(), "margent-")), "demo");
    await promisify(execFile)(serverPath(this.context), ["demo", path], { cwd: homedir() });
    this.selected = this.demo = this.of({ uri: vscode.Uri.file(path), name: "Demo", index: 0 }, true);
    this.changes.fire();
    await vscode.commands.executeCommand("setContext", "margent.demo", true);
  }

  async leaveDemo(): Promise<void> {
    const { demo } = this;
    if (!demo) return;
    this.demo = undefined;
    await this.close(demo.folder);
    await vscode.commands.executeCommand("setContext", "margent.demo", false);
  }

  async close(folder: vscode.WorkspaceFolder): Promise<void> {
    const workspace = this.started.get(folder.uri.toString());
    this.started.delete(folder.uri.toString());
    if (this.selected === workspace) this.selected = undefined;
    this.changes.fire();
    if (!workspace) return;
    this.reviews.orphan(workspace);
    this.reviews.closeOrphans(workspace);
    await workspace.server.stop();
  }

  async restartAll(): Promise<void> {
    await Promise.all([...this.started.values()].map(({ server }) => server.restart()));
  }

  async stopAll(): Promise<void> {
    await Promise.all([...this.started.values()].map(({ server }) => server.stop()));
  }

  private of(folder: vscode.WorkspaceFolder, demo = false): Workspace {
    const known = this.started.get(folder.uri.toString());
    if (known) return known;
    const { context, log, language, lastEditor } = this;
    const environment = async () => ({
      ...process.env,
      ...(demo ? DEMO_SETTINGS : await this.setUp.settings()),
    });
    const options = { folder, context, log, environment, language, lastEditor, demo };
    const workspace = new Workspace(options, this.reviews, {
      message: (from, message) => this.messages.fire({ workspace: from, message }),
      changed: (from) => from === this.selected && this.changes.fire(),
    });
    this.started.set(folder.uri.toString(), workspace);
    return workspace;
  }
}

import type { SessionEvent } from "@margent/chat/protocol";
import { messageOf, type Method, type Params } from "@margent/chat/transport";
import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import { alertOf, showAlert } from "./alerts";
import { reporting } from "./errors";
import type { FromPage, ToPage } from "./messages";
import type { Reviews } from "./review/reviews";
import type { Workspace } from "./workspace";
import type { Workspaces } from "./workspaces";

export const CHAT_VIEW = "margent.chat";

/** The side-bar view: it loads the chat page for the current workspace and carries its messages. */
export class ChatView implements vscode.WebviewViewProvider {
  private view?: vscode.WebviewView;
  private page?: { id: string; workspace: Workspace; ready: boolean; banner?: string };
  /** Commands given before the page was ready. */
  private waiting: ToPage[] = [];

  constructor(
    private readonly assets: vscode.Uri,
    private readonly workspaces: Workspaces,
    private readonly reviews: Reviews,
  ) {
    workspaces.onDidChange(() => this.refresh());
    workspaces.onMessage(({ workspace, message }) => {
      const shown = workspace === this.page?.workspace;
      if (shown) this.post(message);
      if (message.type === "event" && !(shown && this.view?.visible))
        void this.alert(workspace, message.event);
    });
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    this.view = view;
    this.page = undefined;
    view.webview.options = { enableScripts: true, enableForms: false, localResourceRoots: [this.assets] };
    view.webview.onDidReceiveMessage((message: FromPage & { page: string }) => {
      // A page that was replaced may still be heard from.
      const { page } = this;
      if (message.page === page?.id) void reporting(() => this.receive(page, message));
    });
    view.onDidChangeVisibility(() => (this.reviews.chatFocused &&= view.visible));
    view.onDidDispose(() => {
      if (this.view === view) this.view = this.page = undefined;
    });
    this.refresh();
  }

  /** Reveals and focuses the chat, then hands it the messages. */
  async open(...messages: ToPage[]): Promise<void> {
    if (!this.workspaces.current) {
      await vscode.commands.executeCommand("workbench.view.extension.margent");
      return;
    }
    await vscode.commands.executeCommand(`${CHAT_VIEW}.focus`);
    this.waiting.push({ type: "focus" }, ...messages);
    this.flush();
  }

  private async alert(workspace: Workspace, event: SessionEvent): Promise<void> {
    const alert = event.sessionId === workspace.sessionId && alertOf(event, workspace.editingInline);
    if (!alert || !(await showAlert(alert))) return;
    this.workspaces.select(workspace.folder);
    await this.open();
  }

  private post(message: ToPage): void {
    if (this.page?.ready) void this.view?.webview.postMessage(message);
  }

  private flush(): void {
    if (this.page?.ready) for (const message of this.waiting.splice(0)) this.post(message);
  }

  private refresh(): void {
    const { view } = this;
    const workspace = view && this.workspaces.current;
    if (!view || !workspace) return;
    if (this.page?.workspace !== workspace) {
      this.page = { id: randomUUID(), workspace, ready: false };
      view.webview.html = this.html(view.webview, this.page.id);
    }
    const { size } = workspace.questions;
    view.badge = { value: size, tooltip: `${size} waiting for your answer` };
    view.title = (vscode.workspace.workspaceFolders?.length ?? 0) > 1 ? workspace.folder.name : undefined;
    const { banner } = workspace;
    if (this.page.banner !== banner?.message) this.post({ type: "banner", banner });
    this.page.banner = banner?.message;
  }

  private async receive(page: { workspace: Workspace; ready: boolean }, message: FromPage): Promise<unknown> {
    const { workspace } = page;
    switch (message.type) {
      case "ready":
        page.ready = true;
        this.post({ type: "start", state: workspace.state });
        this.post({ type: "banner", banner: workspace.banner });
        return this.flush();
      case "request":
        return workspace.request(message.method, message.params as Params<Method>).then(
          (result) => this.post({ type: "response", id: message.id, result }),
          (error: unknown) => this.post({ type: "response", id: message.id, error: messageOf(error) }),
        );
      case "remember":
        return workspace.remember(message.change);
      case "focused":
        return (this.reviews.chatFocused = message.focused);
      case "copy":
        return vscode.env.clipboard.writeText(message.text);
      case "openFile":
        return workspace.openFile(message.location);
      case "openReview": {
        const review = this.reviews.find(message.id);
        return review && this.reviews.show(review, message.keepFocus);
      }
      case "command":
        return message.command.startsWith("margent.") && vscode.commands.executeCommand(message.command);
      case "close":
        return vscode.commands.executeCommand("workbench.action.closeSidebar");
    }
  }

  private html(webview: vscode.Webview, page: string): string {
    const asset = (name: string): string =>
      webview.asWebviewUri(vscode.Uri.joinPath(this.assets, name)).toString();
    const nonce = randomUUID();
    const policy = [
      "default-src 'none'",
      `script-src 'nonce-${nonce}'`,
      `style-src ${webview.cspSource}`,
      `font-src ${webview.cspSource}`,
      "base-uri 'none'",
      "form-action 'none'",
    ];
    return `<!doctype html>
      <html lang="en">
        <head>
          <meta charset="utf-8">
          <meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">
          <title>Margent</title>
          <link rel="stylesheet" href="${asset("style.css")}">
        </head>
        <body data-page="${page}"><script nonce="${nonce}" src="${asset("chat.js")}"></script></body>
      </html>`;
  }
}

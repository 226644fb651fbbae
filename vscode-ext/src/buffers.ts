// What plain LSP lacks for keeping open documents and the server in step.

import type { DirtyParams, Saved, SaveParams } from "@margent/chat/protocol";
import * as vscode from "vscode";
import {
  DidCloseTextDocumentNotification,
  DidOpenTextDocumentNotification,
  TextDocumentEdit,
  type ApplyWorkspaceEditParams,
  type ApplyWorkspaceEditResult,
  type LanguageClient,
  type Middleware,
  type TextEdit,
} from "vscode-languageclient/node";
import { isUsers } from "./editors";

/** VS Code reports a first keystroke a moment before it calls the document dirty. */
const DIRTY_SETTLES_MS = 50;

/** The server is told only of the documents that the user has open. It writes any other file itself. */
export class Buffers implements vscode.Disposable {
  /** Settles once the latest change is on its way to the server. */
  private synced: Promise<unknown> = Promise.resolve();
  private readonly open = new Set<vscode.TextDocument>();
  private readonly listener = vscode.Disposable.from(
    vscode.workspace.onDidChangeTextDocument((event) => this.changed(event)),
    vscode.window.tabGroups.onDidChangeTabs(() => this.reconcileAll()),
    vscode.window.onDidChangeVisibleTextEditors(() => this.reconcileAll()),
  );

  readonly middleware: Middleware = {
    didOpen: (document) => this.reconcile(document),
    didClose: (document) => this.reconcile(document),
    didChange: (event, next) =>
      this.open.has(event.document) ? this.track(next(event)) : this.reconcile(event.document),
    didSave: (document, next) => (this.open.has(document) ? this.track(next(document)) : Promise.resolve()),
    workspace: { handleApplyEdit: (params) => this.applyEdit(params) },
  };

  constructor(private readonly client: () => LanguageClient) {}

  async save({ uri, version }: SaveParams): Promise<Saved> {
    const document = this.find(uri);
    if (!document) return { saved: false, reason: "it is no longer open" };
    if (document.version !== version) return { saved: false, reason: "the user has changed it since" };
    const saved = !document.isDirty || (await document.save());
    await this.synced;
    return saved ? { saved, text: document.getText() } : { saved, reason: "VS Code could not save it" };
  }

  dispose(): void {
    this.listener.dispose();
  }

  /**
   * Checks and applies in one tick, as one undo step. VS Code refuses the edit in turn if a keystroke
   * is still on its way to the extension host.
   */
  private async applyEdit({ edit }: ApplyWorkspaceEditParams): Promise<ApplyWorkspaceEditResult> {
    const converter = this.client().protocol2CodeConverter;
    const change = new vscode.WorkspaceEdit();
    for (const entry of edit.documentChanges ?? []) {
      if (!TextDocumentEdit.is(entry)) return { applied: false, failureReason: "only text can be edited" };
      const document = this.find(entry.textDocument.uri);
      if (!document || document.version !== entry.textDocument.version) {
        await this.synced;
        return { applied: false, failureReason: "the document has changed" };
      }
      change.set(
        document.uri,
        (entry.edits as TextEdit[]).map((textEdit) => converter.asTextEdit(textEdit)),
      );
    }
    const applied = await vscode.workspace.applyEdit(change);
    await this.synced;
    return { applied };
  }

  private reconcileAll(): void {
    if (this.client().isRunning())
      for (const document of vscode.workspace.textDocuments) void this.reconcile(document);
  }

  private async reconcile(document: vscode.TextDocument): Promise<void> {
    if (isUsers(document) === this.open.has(document)) return;
    const client = this.client();
    const converter = client.code2ProtocolConverter;
    if (this.open.delete(document)) {
      const closed = converter.asCloseTextDocumentParams(document);
      return this.track(client.sendNotification(DidCloseTextDocumentNotification.type, closed));
    }
    this.open.add(document);
    const opened = converter.asOpenTextDocumentParams(document);
    await this.track(client.sendNotification(DidOpenTextDocumentNotification.type, opened));
    this.reportDirty(document);
  }

  private changed({ document, contentChanges }: vscode.TextDocumentChangeEvent): void {
    if (document.uri.scheme !== "file") return;
    if (contentChanges.length === 0) void this.reconcile(document).then(() => this.reportDirty(document));
    // Either a reload from disk, which the server would take for unsaved work, or a first keystroke.
    else if (!document.isDirty) setTimeout(() => this.reportDirty(document), DIRTY_SETTLES_MS);
  }

  private reportDirty(document: vscode.TextDocument): void {
    const client = this.client();
    if (!client.isRunning() || !this.open.has(document)) return;
    const uri = client.code2ProtocolConverter.asUri(document.uri);
    const send = (): Promise<void> =>
      client.sendNotification("agent/didChangeDirty", { uri, dirty: document.isDirty } satisfies DirtyParams);
    void this.track(this.synced.then(send));
  }

  /** The language client logs a failure to send. */
  private track(sending: Promise<void>): Promise<void> {
    const sent = sending.catch(() => undefined);
    this.synced = sent;
    return sent;
  }

  private find(uri: string): vscode.TextDocument | undefined {
    const wanted = this.client().protocol2CodeConverter.asUri(uri).toString();
    return [...this.open].find((document) => document.uri.toString() === wanted);
  }
}

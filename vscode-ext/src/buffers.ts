// What plain LSP lacks for keeping open documents and the server in step.

import type { DirtyParams, Saved, SaveParams } from "@margent/chat/protocol";
import * as vscode from "vscode";
import {
  TextDocumentEdit,
  type ApplyWorkspaceEditParams,
  type ApplyWorkspaceEditResult,
  type LanguageClient,
  type Middleware,
  type TextEdit,
} from "vscode-languageclient/node";

/** VS Code reports a first keystroke a moment before it calls the document dirty. */
const DIRTY_SETTLES_MS = 50;

export class Buffers implements vscode.Disposable {
  /** Settles once the latest change is on its way to the server. */
  private synced: Promise<unknown> = Promise.resolve();
  private readonly listener = vscode.workspace.onDidChangeTextDocument((event) => this.changed(event));

  readonly middleware: Middleware = {
    didOpen: async (document, next) => {
      await next(document);
      this.reportDirty(document);
    },
    didChange: (event, next) => this.track(next(event)),
    didSave: (document, next) => this.track(next(document)),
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

  private changed({ document, contentChanges }: vscode.TextDocumentChangeEvent): void {
    if (document.uri.scheme !== "file") return;
    if (contentChanges.length === 0) this.reportDirty(document);
    // Either a reload from disk, which the server would take for unsaved work, or a first keystroke.
    else if (!document.isDirty) setTimeout(() => this.reportDirty(document), DIRTY_SETTLES_MS);
  }

  private reportDirty(document: vscode.TextDocument): void {
    const client = this.client();
    if (!client.isRunning() || document.isClosed) return;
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
    return vscode.workspace.textDocuments.find((document) => document.uri.toString() === wanted);
  }
}

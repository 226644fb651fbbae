import type { DiagnosticsParams, MovedParams, Navigated, NavigateParams } from "@margent/chat/protocol";
import { messageOf } from "@margent/chat/transport";
import * as vscode from "vscode";
import { LSPErrorCodes, ResponseError, type LanguageClient } from "vscode-languageclient/node";
import { followFile } from "../editors";
import { reporting } from "../errors";
import { localUri } from "../paths";
import { DiagnosticsSource } from "./diagnostics";
import { HiddenDocuments } from "./hidden";
import { navigate } from "./navigate";

/** Lends the window's language servers to Margent's. */
export class Language implements vscode.Disposable {
  private readonly documents = new HiddenDocuments();
  private readonly diagnostics = new DiagnosticsSource(this.documents);
  /** Language servers are asked only once tabs and documents have followed every move. */
  private moving: Promise<void> = Promise.resolve();

  serve(client: LanguageClient, folder: vscode.WorkspaceFolder): void {
    const local = (name: string): Promise<vscode.Uri> => localUri(folder, vscode.Uri.parse(name).fsPath);
    client.onRequest("agent/diagnostics", async ({ uris }: DiagnosticsParams) => {
      await this.moving;
      return this.diagnostics.snapshot(
        await Promise.all(uris.map(async (name) => ({ name, uri: await local(name) }))),
      );
    });
    client.onRequest("agent/navigate", async (params: NavigateParams): Promise<Navigated> => {
      try {
        await this.moving;
        const uri = params.uri ? await local(params.uri) : undefined;
        return { result: await navigate(params, uri, this.documents) };
      } catch (error) {
        throw new ResponseError(LSPErrorCodes.RequestFailed, messageOf(error));
      }
    });
    client.onNotification("agent/moved", ({ uri, newUri }: MovedParams) => {
      const follow = async (): Promise<void> => {
        const from = await local(uri);
        await followFile(from, newUri ? await local(newUri) : undefined);
        await this.documents.retire(from);
      };
      this.moving = this.moving.then(() => reporting(follow));
    });
    // VS Code reloads clean documents by itself.
    client.onNotification("agent/reload", () => {
      this.documents.diskChanges++;
    });
  }

  dispose(): void {
    this.documents.dispose();
    this.diagnostics.dispose();
  }
}

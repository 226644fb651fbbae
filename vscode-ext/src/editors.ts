// What the window has open.

import type { Cursor } from "@margent/chat/protocol";
import * as vscode from "vscode";

/** Twice what the server keeps of a selection. */
const SELECTION_CHARACTERS = 4096;

export function allTabs(): vscode.Tab[] {
  return vscode.window.tabGroups.all.flatMap((group) => group.tabs);
}

export function uriOf(tab: vscode.Tab | undefined): vscode.Uri | undefined {
  if (tab?.input instanceof vscode.TabInputTextDiff) return tab.input.modified;
  return tab?.input instanceof vscode.TabInputText ? tab.input.uri : undefined;
}

export function tabsOf(uri: vscode.Uri): vscode.Tab[] {
  return allTabs().filter((tab) => uriOf(tab)?.toString() === uri.toString());
}

export function documentAt(uri: vscode.Uri): vscode.TextDocument | undefined {
  return vscode.workspace.textDocuments.find((document) => document.uri.toString() === uri.toString());
}

/** VS Code also holds documents that only extensions asked for, and for a while those whose tab was closed. */
export function isUsers(document: vscode.TextDocument): boolean {
  if (document.isClosed || document.uri.scheme !== "file") return false;
  const visible = vscode.window.visibleTextEditors.some((editor) => editor.document === document);
  return visible || document.isDirty || tabsOf(document.uri).length > 0;
}

/** As VS Code gives a text back: it keeps one kind of line ending to a document. */
export function withLf(text: string): string {
  return text.replace(/\r\n?/g, "\n");
}

/** The first and last line. A selection that ends at the start of a line does not include that line. */
export function selectedLines({ start, end }: vscode.Range): [number, number] {
  return [start.line, end.character === 0 && end.line > start.line ? end.line - 1 : end.line];
}

/** Remembers the file that the user was last in, while they are in a review or an output pane. */
export class LastEditor implements vscode.Disposable {
  private editor = vscode.window.activeTextEditor;
  private readonly listener = vscode.window.onDidChangeActiveTextEditor((editor) => {
    if (editor?.document.uri.scheme === "file") this.editor = editor;
  });

  get cursor(): Cursor | undefined {
    if (!this.editor || !isUsers(this.editor.document)) return undefined;
    const { document, selection } = this.editor;
    const cursor = { path: document.uri.fsPath, line: selection.active.line + 1 };
    if (selection.isEmpty) return cursor;
    const [first, last] = selectedLines(selection);
    const text = withLf(document.getText(selection).slice(0, SELECTION_CHARACTERS)).replace(
      /[\ud800-\udbff]$/,
      "",
    );
    return { ...cursor, selection: { startLine: first + 1, endLine: last + 1, text } };
  }

  dispose(): void {
    this.listener.dispose();
  }
}

/** Has a file's tabs follow it to `to`, or closes them. A tab with unsaved work stays. */
export async function followFile(from: vscode.Uri, to?: vscode.Uri): Promise<void> {
  for (const tab of tabsOf(from).filter((tab) => !tab.isDirty)) {
    const { viewColumn } = tab.group;
    const editor = vscode.window.visibleTextEditors.find(
      (editor) => editor.viewColumn === viewColumn && editor.document.uri.toString() === from.toString(),
    );
    const options = { viewColumn, selection: editor?.selection, preview: false, preserveFocus: true };
    if (to)
      await vscode.commands.executeCommand("vscode.open", to, { ...options, background: !tab.isActive });
  }
  await vscode.window.tabGroups.close(
    tabsOf(from).filter((tab) => !tab.isDirty),
    true,
  );
}

// Edits that start in a file, and need no chat.

import * as vscode from "vscode";
import type { Commands } from "./commands";
import { selectedLines } from "./editors";
import { isProblem } from "./language/diagnostics";
import type { Reviews } from "./review/reviews";
import type { Workspaces } from "./workspaces";

export function inlineEditCommands(workspaces: Workspaces, reviews: Reviews): Commands {
  /** An instruction that could not be sent, which the next box starts with. */
  let unsent = "";

  function fileEditor(): vscode.TextEditor {
    const editor = vscode.window.activeTextEditor;
    if (editor?.document.isUntitled) throw new Error("Save this file first, so that it has a name.");
    if (editor?.document.uri.scheme !== "file") throw new Error("Put the cursor in a file first.");
    return editor;
  }

  async function edit(editor: vscode.TextEditor, range: vscode.Range, text: string): Promise<void> {
    const [first, last] = selectedLines(range);
    const workspace = workspaces.selectFor(editor.document.uri);
    const mark = markLines(editor, first, last);
    reviews.expectInPlace(editor);
    try {
      const sessionId = await workspace.session();
      const lines = { path: editor.document.uri.fsPath, startLine: first + 1, endLine: last + 1 };
      await workspace.editInline({ sessionId, text, edit: lines });
    } finally {
      mark.dispose();
    }
  }

  return {
    async editSelection() {
      const editor = fileEditor();
      const { selection } = editor;
      const [first, last] = selectedLines(selection);
      const text = await vscode.window.showInputBox({
        value: unsent,
        placeHolder: "What to change",
        prompt: `Margent edits ${first === last ? `line ${first + 1}` : `lines ${first + 1}-${last + 1}`}.`,
      });
      unsent = text?.trim() ?? "";
      if (unsent !== "") await edit(editor, selection, unsent);
      unsent = "";
    },
    fix: (range: vscode.Range, message: string) => edit(fileEditor(), range, `Fix this: ${message}`),
  };
}

/** Shows which lines the model is at, until its answer comes. */
function markLines(editor: vscode.TextEditor, first: number, last: number): vscode.Disposable {
  const backgroundColor = new vscode.ThemeColor("editor.rangeHighlightBackground");
  const color = new vscode.ThemeColor("editorCodeLens.foreground");
  const tint = vscode.window.createTextEditorDecorationType({ isWholeLine: true, backgroundColor });
  const label = vscode.window.createTextEditorDecorationType({
    after: { contentText: "Margent is editing…", color, margin: "0 0 0 2em", fontStyle: "italic" },
  });
  const { end } = editor.document.lineAt(first).range;
  editor.setDecorations(tint, [new vscode.Range(first, 0, last, 0)]);
  editor.setDecorations(label, [new vscode.Range(end, end)]);
  return vscode.Disposable.from(tint, label);
}

/** Offers one fix for all the problems at the cursor. */
export function registerQuickFix(): vscode.Disposable {
  const provider: vscode.CodeActionProvider = {
    provideCodeActions(_document, _range, { diagnostics }) {
      const problems = diagnostics.filter(isProblem);
      if (problems.length === 0 || !vscode.workspace.workspaceFolders) return [];
      const range = problems.map((problem) => problem.range).reduce((all, next) => all.union(next));
      const message = [...new Set(problems.map((problem) => problem.message))].join("\n");
      const action = new vscode.CodeAction("Fix with Margent", vscode.CodeActionKind.QuickFix);
      action.diagnostics = problems;
      action.command = { title: action.title, command: "margent.fix", arguments: [range, message] };
      return [action];
    },
  };
  const providedCodeActionKinds = [vscode.CodeActionKind.QuickFix];
  return vscode.languages.registerCodeActionsProvider({ scheme: "file" }, provider, {
    providedCodeActionKinds,
  });
}

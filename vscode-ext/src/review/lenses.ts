import * as vscode from "vscode";
import type { Reviews } from "./reviews";

/** What a hunk's button passes to its command. */
export interface HunkReference {
  question: string;
  line: number;
  mark: number;
}

const BUTTONS = [
  { title: "$(check)\u00a0Accept", command: "margent.acceptHunk", tooltip: "Accept this hunk (Alt+Y)" },
  { title: "$(discard)\u00a0Reject", command: "margent.rejectHunk", tooltip: "Reject this hunk (Alt+N)" },
  { title: "Reject with a Reason…", command: "margent.rejectHunkWithReason", tooltip: "The model hears why" },
];

/** The buttons above each hunk of a proposal. */
export class HunkLenses implements vscode.CodeLensProvider {
  readonly onDidChangeCodeLenses: vscode.Event<void>;

  constructor(private readonly reviews: Reviews) {
    this.onDidChangeCodeLenses = reviews.onDidChange;
  }

  provideCodeLenses(document: vscode.TextDocument): vscode.CodeLens[] {
    const review = this.reviews.at(document.uri);
    if (review?.after.uri.toString() !== document.uri.toString()) return [];
    const lens = (line: number, command: vscode.Command): vscode.CodeLens =>
      new vscode.CodeLens(document.validateRange(new vscode.Range(line, 0, line, 0)), command);
    if (review.change.hunks.length === 0) {
      const title = "$(check-all)\u00a0No hunks left: finish the review";
      const line = vscode.window.visibleTextEditors.find((editor) => editor.document === document)?.selection
        .active.line;
      return [lens(line ?? 0, { title, command: "margent.acceptFile", arguments: [document.uri] })];
    }
    return review.change.hunks.flatMap(({ afterStart }) => {
      const hunk: HunkReference = { question: review.id, line: afterStart, mark: review.hunksMark };
      const line = review.after.follow(afterStart, review.hunksMark);
      return BUTTONS.map((button) => lens(line, { ...button, arguments: [hunk] }));
    });
  }
}

import { isHunkless } from "@margent/chat/counts";
import type { Change } from "@margent/chat/protocol";
import * as vscode from "vscode";
import { withoutIcons } from "../errors";
import type { Review } from "./review";
import type { Reviews } from "./reviews";
import { SCHEME } from "./texts";

/** What a hunk's button passes to its command. */
export interface HunkReference {
  question: string;
  line: number;
  mark: number;
}

type Placed = [line: number, command: vscode.Command];

const BUTTONS = [
  { title: "$(check)\u00a0Accept", command: "margent.acceptHunk", tooltip: "Accept this hunk (Alt+Y)" },
  { title: "$(discard)\u00a0Reject", command: "margent.rejectHunk", tooltip: "Reject this hunk (Alt+N)" },
  { title: "Reject with a Reason…", command: "margent.rejectHunkWithReason", tooltip: "The model hears why" },
  { title: "Comment…", command: "margent.commentOnHunk", tooltip: "Tell the model something (Alt+M)" },
];

/** VS Code lays out every lens at once, so only three such pages of hunks around the screen get buttons. */
const PAGE_HUNKS = 32;

/** The buttons above each hunk of a proposal. */
export class HunkLenses implements vscode.CodeLensProvider, vscode.Disposable {
  private readonly changes = new vscode.EventEmitter<void>();
  readonly onDidChangeCodeLenses = this.changes.event;
  /** The page that was on screen when each review's buttons were made. */
  private readonly pages = new WeakMap<Review, number>();
  private readonly registrations: vscode.Disposable;

  constructor(private readonly reviews: Reviews) {
    this.registrations = vscode.Disposable.from(
      vscode.languages.registerCodeLensProvider({ scheme: SCHEME }, this),
      reviews.onDidChange(() => this.changes.fire()),
      vscode.window.onDidChangeTextEditorVisibleRanges(({ textEditor }) => {
        const review = reviews.at(textEditor.document.uri);
        if (review && pageOnScreen(review) !== (this.pages.get(review) ?? 0)) this.changes.fire();
      }),
    );
  }

  dispose(): void {
    this.registrations.dispose();
  }

  provideCodeLenses(document: vscode.TextDocument): vscode.CodeLens[] {
    const review = this.reviews.at(document.uri);
    if (review?.after.uri.toString() !== document.uri.toString()) return [];
    const page = pageOnScreen(review);
    this.pages.set(review, page);
    const buttons = [...fileButtons(review, document), ...hunkButtons(review, page)];
    const warning: Placed[] = review.warning ? [[buttons[0]?.[0] ?? 0, note("warning", review.warning)]] : [];
    const comments = review.comments.map(({ line, mark, text }): Placed => [
      review.after.follow(line, mark),
      note("comment", text),
    ]);
    return [...buttons, ...warning, ...comments].map(
      ([line, command]) =>
        new vscode.CodeLens(document.validateRange(new vscode.Range(line, 0, line, 0)), command),
    );
  }
}

function pageOnScreen(review: Review): number {
  const top = review.editorOf(review.after)?.visibleRanges[0]?.start.line ?? 0;
  const above = review.change.hunks.findLastIndex(({ afterStart }) => afterStart < top) + 1;
  return Math.floor(above / PAGE_HUNKS);
}

function hunkButtons({ id, change, after, hunksMark }: Review, page: number): Placed[] {
  if (change.op === "delete") return [];
  const near = change.hunks.slice(Math.max(page - 1, 0) * PAGE_HUNKS, (page + 2) * PAGE_HUNKS);
  return near.flatMap(({ afterStart }) => {
    const hunk: HunkReference = { question: id, line: afterStart, mark: hunksMark };
    const line = after.follow(afterStart, hunksMark);
    return BUTTONS.map((button): Placed => [line, { ...button, arguments: [hunk] }]);
  });
}

/** For what is decided whole. */
function fileButtons({ change }: Review, document: vscode.TextDocument): Placed[] {
  const button = (icon: string, label: string, command: string): vscode.Command => ({
    title: `$(${icon})\u00a0${withoutIcons(label)}`,
    command,
    arguments: [document.uri],
  });
  const labels = labelsOf(change);
  if (labels) {
    return [
      [0, button("check", labels[0], "margent.acceptFile")],
      [0, button("discard", labels[1], "margent.rejectFile")],
    ];
  }
  if (change.hunks.length > 0) return [];
  const editor = vscode.window.visibleTextEditors.find((editor) => editor.document === document);
  const finish = button("check-all", "No hunks left: finish the review", "margent.acceptFile");
  return [[editor?.selection.active.line ?? 0, finish]];
}

function labelsOf(change: Change): [accept: string, reject: string] | undefined {
  const { op, path, from } = change;
  if (op === "delete") return ["Delete the File", "Keep It"];
  if (op === "move") return [`Move ${from ?? "it"} to ${path}`, "Leave It"];
  return op === "create" && isHunkless(change) ? ["Create the Empty File", "Reject"] : undefined;
}

/** A lens without a command is plain text. */
function note(icon: string, text: string): vscode.Command {
  return { title: `$(${icon})\u00a0${withoutIcons(text)}`, command: "", tooltip: text };
}

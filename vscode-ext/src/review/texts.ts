// The two sides of each review, as documents that exist only in memory.

import type { LineEdit, Side } from "@margent/chat/protocol";
import * as vscode from "vscode";
import { documentAt, withLf } from "../editors";

export const SCHEME = "margent-review";

/** How long VS Code gets to reload a document before it is edited instead. */
const RELOAD_MS = 3000;

/** One side of a review. It outlives its tab, and knows how its lines have moved. */
export class ReviewText {
  text: string;
  mtime = Date.now();
  /** Each change so far: lines `start` to `end`, both included, and how many lines it added. */
  private readonly moves: { start: number; end: number; added: number }[] = [];
  private wake?: () => void;

  constructor(
    readonly uri: vscode.Uri,
    readonly side: Side,
    text: string,
    private readonly announce: () => void,
    private readonly edited: () => void,
  ) {
    // VS Code may have restored an unsaved draft along with the window.
    const restored = documentAt(uri);
    this.text = withLf(restored?.isDirty ? restored.getText() : text);
  }

  /** Names this moment, for `follow`. */
  get mark(): number {
    return this.moves.length;
  }

  /** Where the line that was at `line` then is now. */
  follow(line: number, mark: number): number {
    for (const { start, end, added } of this.moves.slice(mark)) {
      if (line > end) line += added;
      else if (line > start) line = Math.min(line, end + added);
    }
    return line;
  }

  changed({ document, contentChanges }: vscode.TextDocumentChangeEvent): void {
    if (contentChanges.length === 0) return;
    for (const { range, text } of contentChanges) {
      const added = text.split("\n").length - 1 - (range.end.line - range.start.line);
      const wholeLines = range.end.character === 0 && added !== 0 && (text === "" || text.endsWith("\n"));
      this.moves.push({ start: range.start.line, end: range.end.line - (wholeLines ? 1 : 0), added });
    }
    this.text = withLf(document.getText());
    this.wake?.();
    this.edited();
  }

  /**
   * Shows the server's `text`, which `edits` made from this one as it was at `mark`. What the user has
   * typed since then stays; an edit that it overlaps is left out, and so comes back as a hunk.
   */
  async update(text: string, edits: LineEdit[], mark: number): Promise<void> {
    text = withLf(text);
    if (edits.length === 0 && this.side === "after") return;
    if (this.mark === mark && !documentAt(this.uri)?.isDirty && (await this.reload(text))) return;
    // VS Code refuses an edit that a keystroke has overtaken, and reports the keystroke first.
    for (let tried = -1; tried !== this.mark && this.text !== text && documentAt(this.uri);) {
      tried = this.mark;
      const change = new vscode.WorkspaceEdit();
      for (const edit of edits) {
        const start = this.untouched(edit, mark);
        if (start === undefined) continue;
        change.replace(this.uri, new vscode.Range(start, 0, start + edit.end - edit.start, 0), edit.text);
      }
      if (await vscode.workspace.applyEdit(change)) return;
    }
  }

  /** Changes the text as a change on disk would, so that the tab does not turn dirty. */
  private async reload(text: string): Promise<boolean> {
    if (text === this.text) return true;
    this.text = text;
    this.mtime++;
    const document = documentAt(this.uri);
    this.announce();
    if (!document) return true;
    return new Promise((resolve) => {
      // The next change is the reload, or a keystroke that makes VS Code drop it.
      const timer = setTimeout(() => this.wake?.(), RELOAD_MS);
      this.wake = () => {
        clearTimeout(timer);
        this.wake = undefined;
        if (!document.isClosed && this.side === "after") this.text = withLf(document.getText());
        resolve(this.text === text);
      };
    });
  }

  /** Where the edit starts now, unless the user has typed in its lines. */
  private untouched({ start, end }: LineEdit, mark: number): number | undefined {
    for (const move of this.moves.slice(mark)) {
      if (move.end < start) [start, end] = [start + move.added, end + move.added];
      else if (move.start < end) return undefined;
    }
    return start;
  }
}

export class ReviewFiles implements vscode.FileSystemProvider {
  private readonly texts = new Map<string, ReviewText>();
  private readonly changes = new vscode.EventEmitter<vscode.FileChangeEvent[]>();
  readonly onDidChangeFile = this.changes.event;

  create(questionId: string, side: Side, path: string, text: string, edited: () => void): ReviewText {
    const query = new URLSearchParams({ question: questionId, side }).toString();
    const uri = vscode.Uri.from({ scheme: SCHEME, path: path.replace(/^\/*/, "/"), query });
    const announce = (): void => this.changes.fire([{ type: vscode.FileChangeType.Changed, uri }]);
    const created = new ReviewText(uri, side, text, announce, edited);
    this.texts.set(uri.toString(), created);
    return created;
  }

  find(uri: vscode.Uri): ReviewText | undefined {
    return this.texts.get(uri.toString());
  }

  remove(text: ReviewText): void {
    if (this.find(text.uri) === text) this.texts.delete(text.uri.toString());
  }

  stat(uri: vscode.Uri): vscode.FileStat {
    const text = this.find(uri);
    if (!text) throw vscode.FileSystemError.FileNotFound(uri);
    const permissions = text.side === "before" ? vscode.FilePermission.Readonly : undefined;
    // With a size that never changes, VS Code never sees a save as a conflict.
    return { type: vscode.FileType.File, ctime: 0, mtime: text.mtime, size: 0, permissions };
  }

  readFile(uri: vscode.Uri): Uint8Array {
    const text = this.find(uri);
    if (!text) throw vscode.FileSystemError.FileNotFound(uri);
    // A byte order mark overrides the settings that would have VS Code read this as something else.
    const files = vscode.workspace.getConfiguration("files");
    const plain = files.get("encoding") === "utf8" && !files.get("autoGuessEncoding");
    return Buffer.from((plain ? "" : "\ufeff") + text.text);
  }

  /** Saving decides nothing, and the draft is already kept as it is typed. */
  writeFile(): void {}

  watch(): vscode.Disposable {
    return vscode.Disposable.from();
  }

  readDirectory(): [] {
    return [];
  }

  createDirectory = refuse;
  delete = refuse;
  rename = refuse;
}

function refuse(): never {
  throw vscode.FileSystemError.NoPermissions("A proposal can only be edited.");
}

import { isHunkless } from "@margent/chat/counts";
import type { Change, Hunk, ReviewAction, ReviewParams } from "@margent/chat/protocol";
import { posix } from "node:path";
import * as vscode from "vscode";
import { allTabs, documentAt, selectedLines, uriOf, withLf } from "../editors";
import type { Workspace } from "../workspace";
import type { ReviewFiles, ReviewText } from "./texts";

/** The pause in typing after which the hunks are worked out again. */
const TYPING_PAUSE_MS = 300;

const TITLES: Record<Change["op"], string> = {
  create: "New File",
  modify: "Proposal",
  delete: "Deletion",
  move: "Move",
};

/** Where a step acts: lines of one side, as they were numbered at `mark`. */
export interface Place {
  text: ReviewText;
  mark: number;
  line: number;
  lastLine?: number;
}

/** One edit question in the diff editor. Its steps run one at a time, each on the last one's result. */
export class Review {
  readonly before: ReviewText;
  readonly after: ReviewText;
  /** The moment in the draft that `change.hunks` count lines at. */
  hunksMark = 0;
  /** What the user said of hunks, at lines of the draft as they were numbered at `mark`. */
  readonly comments: { line: number; mark: number; text: string }[] = [];
  /** It has been in a tab, so it opens by itself again only when another is finished. */
  shown = false;
  /** Its server is gone, and the next one has not offered it yet. */
  orphaned = false;
  /** The user ended it with a key, a button or a command of the editor. */
  answeredHere = false;
  private sentDraft = false;
  private finished = false;
  private queue: Promise<unknown> = Promise.resolve();
  private typing?: NodeJS.Timeout;
  /** How often the user has moved a cursor, now and at the last key or title-bar button. */
  private cursorMoves = 0;
  private lastPress?: number;
  private readonly cursorListener = vscode.window.onDidChangeTextEditorSelection(({ kind }) => {
    const { Keyboard, Mouse } = vscode.TextEditorSelectionChangeKind;
    if (kind === Keyboard || kind === Mouse) this.cursorMoves++;
  });

  constructor(
    readonly workspace: Workspace,
    readonly id: string,
    public change: Change,
    readonly warning: string | undefined,
    draft: string | undefined,
    private readonly files: ReviewFiles,
    private readonly changed: () => void,
  ) {
    this.before = files.create(id, "before", change.path, change.before, () => undefined);
    this.after = files.create(id, "after", change.path, draft ?? change.after, () => this.typed());
    this.typed();
  }

  /** The user has typed in the proposal. */
  get edited(): boolean {
    return this.sentDraft || this.unsentDraft !== undefined;
  }

  get tabs(): vscode.Tab[] {
    const own = [this.before.uri.toString(), this.after.uri.toString()];
    return allTabs().filter((tab) => own.includes(uriOf(tab)?.toString() ?? ""));
  }

  /** After a crash VS Code restores an edited draft by itself, where it would pass for the real file. */
  get bareTabs(): vscode.Tab[] {
    return this.tabs.filter((tab) => tab.input instanceof vscode.TabInputText);
  }

  async show(options: vscode.TextDocumentShowOptions = {}): Promise<void> {
    const first = this.change.hunks[0]?.afterStart ?? 0;
    const [tab] = this.tabs;
    const title = `${posix.basename(this.change.path)} (${TITLES[this.change.op]})`;
    this.shown = true;
    this.select();
    await vscode.commands.executeCommand("vscode.diff", this.before.uri, this.after.uri, title, {
      preview: false,
      ...(tab ? { viewColumn: tab.group.viewColumn } : { selection: new vscode.Range(first, 0, first, 0) }),
      ...options,
    });
    if (this.bareTabs.length === 0) return;
    await this.saveDraft();
    await vscode.window.tabGroups.close(this.bareTabs, true);
  }

  /** Has the chat's list of changes follow the editor. */
  select(): void {
    this.workspace.post({ type: "selectChange", id: this.id });
  }

  /** Decides the hunk that starts at `place`, unless an earlier click has. */
  decideHunk(action: ReviewAction, place: Place, comment?: string): Promise<void> {
    const { cursorMoves } = this;
    return this.enqueue(async () => {
      await this.sendDraft();
      const line = this.after.follow(place.line, place.mark);
      const hunk = this.change.hunks.find((hunk) => this.holds(hunk, line));
      if (!hunk) return;
      const start = { text: this.after, mark: this.hunksMark, line: hunk.afterStart };
      await this.decide(action, start, cursorMoves, comment);
    });
  }

  /** A second press that comes before the cursor has gone on to the next hunk means that next hunk. */
  decideAtCursor(action: ReviewAction, comment?: string): Promise<void> {
    const { cursorMoves } = this;
    const place = this.lastPress === cursorMoves ? undefined : this.cursor();
    this.lastPress = cursorMoves;
    return this.enqueue(() => this.decide(action, place ?? this.cursor(), cursorMoves, comment));
  }

  /** Takes a step that needs no place. */
  decideAll(action: ReviewAction): Promise<void> {
    return this.enqueue(() => this.step({ action }));
  }

  /** Settles once the server has everything that was typed and clicked. */
  flush(): Promise<void> {
    return this.enqueue(() => this.sendDraft());
  }

  /** Takes up the question in a new server. Accepted hunks are open again; the draft stays. */
  rejoin(change: Change): Promise<void> {
    return this.enqueue(async () => {
      this.change = change;
      await this.step({});
    });
  }

  /** Takes no more steps, and settles once the last has been answered. */
  async end(): Promise<void> {
    this.finished = true;
    clearTimeout(this.typing);
    this.cursorListener.dispose();
    await this.queue;
  }

  async close(preserveFocus: boolean): Promise<void> {
    await this.saveDraft();
    await vscode.window.tabGroups.close(this.tabs, preserveFocus);
    this.files.remove(this.before);
    this.files.remove(this.after);
  }

  /** VS Code would ask about an unsaved draft as its tab closes. */
  private async saveDraft(): Promise<void> {
    const draft = documentAt(this.after.uri);
    if (draft?.isDirty) await draft.save();
  }

  private enqueue(task: () => Promise<unknown>): Promise<void> {
    const result = this.queue.then(async () => {
      if (!this.finished) await task();
    });
    this.queue = result.catch(() => undefined);
    return result;
  }

  private typed(): void {
    clearTimeout(this.typing);
    // A draft that fails to go now goes with the next step, which reports its own failure.
    this.typing = setTimeout(() => void this.flush().catch(() => undefined), TYPING_PAUSE_MS);
  }

  private get unsentDraft(): string | undefined {
    return this.after.text === withLf(this.change.after) ? undefined : this.after.text;
  }

  private async sendDraft(): Promise<void> {
    if (this.unsentDraft !== undefined) await this.step({});
  }

  private holds({ afterStart, afterLines }: Hunk, line: number): boolean {
    const start = this.after.follow(afterStart, this.hunksMark);
    return start <= line && line < start + Math.max(afterLines, 1);
  }

  editorOf(text: ReviewText): vscode.TextEditor | undefined {
    const { activeTextEditor, visibleTextEditors } = vscode.window;
    const shows = (editor?: vscode.TextEditor): boolean =>
      editor?.document.uri.toString() === text.uri.toString();
    return [activeTextEditor, ...visibleTextEditors].find(shows);
  }

  private cursor(): Place {
    const left = this.editorOf(this.before);
    const text = left && left === vscode.window.activeTextEditor ? this.before : this.after;
    const selection = this.editorOf(text)?.selection;
    if (!selection) throw new Error("Put the cursor on a hunk first.");
    const [line, lastLine] = selectedLines(selection);
    return { text, mark: text.mark, line, lastLine: selection.isEmpty ? undefined : lastLine };
  }

  private async decide(
    action: ReviewAction,
    place: Place,
    cursorMoves: number,
    comment?: string,
  ): Promise<void> {
    const whole = isHunkless(this.change) && !this.edited;
    if (whole && (action === "accept" || action === "reject"))
      return this.step({ action: `${action}_rest`, comment });
    const { text, mark } = place;
    const line = text.follow(place.line, mark);
    const lastLine = place.lastLine === undefined ? undefined : text.follow(place.lastLine, mark);
    if (action === "comment") return this.comment(text, line, comment);
    await this.step({ action, side: text.side, line, lastLine, comment });
    if (cursorMoves === this.cursorMoves && !this.finished) this.goToNextHunk(text, line);
  }

  private async comment({ side }: ReviewText, line: number, comment?: string): Promise<void> {
    if (comment === undefined) return;
    await this.step({ action: "comment", side, line, comment });
    const { hunks } = this.change;
    const hunk = hunks.findLast((hunk) => (side === "after" ? hunk.afterStart : hunk.beforeStart) <= line);
    this.comments.push({ line: hunk?.afterStart ?? line, mark: this.hunksMark, text: comment });
    this.changed();
  }

  private goToNextHunk(text: ReviewText, line: number): void {
    const editor = this.editorOf(text);
    const starts = this.change.hunks.map((hunk) =>
      text === this.after ? hunk.afterStart : hunk.beforeStart,
    );
    const next = starts.find((start) => start >= line) ?? starts[0];
    if (!editor || next === undefined) return;
    editor.selection = new vscode.Selection(next, 0, next, 0);
    editor.revealRange(editor.selection, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
  }

  private async step(params: Omit<ReviewParams, "id" | "revision">): Promise<void> {
    const { id, before, after } = this;
    const [beforeMark, afterMark, draft] = [before.mark, after.mark, this.unsentDraft];
    const { revision } = this.change;
    this.sentDraft ||= draft !== undefined;
    const state = await this.workspace.server.request("agent/review", { ...params, id, revision, draft });
    this.answeredHere = state.done;
    this.finished ||= state.done;
    if (this.finished) return;
    await Promise.all([
      before.update(state.change.before, state.beforeEdits, beforeMark),
      after.update(state.change.after, state.afterEdits, afterMark),
    ]);
    this.change = state.change;
    this.hunksMark = state.afterEdits.length > 0 ? after.mark : afterMark;
    this.changed();
  }
}

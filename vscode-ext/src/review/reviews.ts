import type { Change, Question, Resolved } from "@margent/chat/protocol";
import * as vscode from "vscode";
import { allTabs, uriOf } from "../editors";
import { reporting, withoutLinks } from "../errors";
import type { Workspace } from "../workspace";
import { Review } from "./review";
import { ReviewFiles, SCHEME } from "./texts";

/** The window's open edit questions, oldest first, and when each gets a tab. */
export class Reviews implements vscode.Disposable {
  /** The user is in the chat, so a tab can open over their editor without catching their keys. */
  chatFocused = false;
  private readonly open = new Map<string, Review>();
  private readonly files = new ReviewFiles();
  private readonly changes = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changes.event;
  /** Tabs open and close one after another. */
  private arranging: Promise<void> = Promise.resolve();
  /** Where an inline edit was asked for, and whether the user has done nothing there since. */
  private inPlace?: { editor: vscode.TextEditor; untouched: () => boolean };
  private readonly registrations = vscode.Disposable.from(
    vscode.workspace.registerFileSystemProvider(SCHEME, this.files, { isCaseSensitive: true }),
    vscode.workspace.onDidChangeTextDocument((event) => this.files.find(event.document.uri)?.changed(event)),
    vscode.window.onDidChangeActiveTextEditor((editor) => this.at(editor?.document.uri)?.select()),
  );

  /** `drafts` keeps what the user made of a proposal, in case the window goes before they answer. */
  constructor(private readonly drafts: vscode.Memento) {
    const leftOver = allTabs().filter((tab) => uriOf(tab)?.scheme === SCHEME && !tab.isDirty);
    if (leftOver.length > 0) this.arrange(() => vscode.window.tabGroups.close(leftOver, true));
  }

  get all(): Review[] {
    return [...this.open.values()];
  }

  find(id: string): Review | undefined {
    return this.open.get(id);
  }

  at(uri: vscode.Uri | undefined): Review | undefined {
    const text = uri && this.files.find(uri);
    return this.all.find(({ before, after }) => text === before || text === after);
  }

  /** The review `step` places on from this one, going round. */
  neighbour(review: Review, step: number): Review {
    const { all } = this;
    return all.at((all.indexOf(review) + step) % all.length) ?? review;
  }

  /** Shows a review in place of the one on show, so that walking through a batch leaves no trail of tabs. */
  show(review: Review, preserveFocus = false): Promise<void> {
    this.arrange(async () => {
      if (!this.open.has(review.id)) return;
      const others = (): vscode.Tab[] =>
        this.all.flatMap((other) => (other === review ? [] : other.tabs)).filter((tab) => !tab.isDirty);
      const viewColumn = (review.tabs[0] ?? others()[0])?.group.viewColumn;
      await review.show({ viewColumn, preserveFocus });
      await vscode.window.tabGroups.close(others(), true);
    });
    return this.arranging;
  }

  expectInPlace(editor: vscode.TextEditor): void {
    const { selection, document } = editor;
    const { version } = document;
    const untouched = (): boolean => document.version === version && editor.selection.isEqual(selection);
    this.inPlace = { editor, untouched };
  }

  offer(workspace: Workspace, { id, detail, inline }: Question, change: Change): void {
    const known = this.open.get(id);
    if (known?.orphaned) {
      known.orphaned = false;
      void reporting(() => known.rejoin(change));
    }
    if (known) return;
    const review: Review = new Review(
      workspace,
      id,
      change,
      detail,
      this.drafts.get(draftKey(id)),
      this.files,
      () => {
        if (review.edited || review.change.rejected > 0)
          void this.drafts.update(draftKey(id), review.after.text);
        workspace.post({ type: "change", id, change: review.change });
        this.changes.fire();
      },
    );
    this.open.set(id, review);
    this.changes.fire();
    const { inPlace } = this;
    this.inPlace = undefined;
    const waiting = inline && inPlace?.editor === vscode.window.activeTextEditor && inPlace?.untouched();
    if (waiting) void this.show(review, this.chatFocused);
    else this.arrange(() => this.showFirst());
  }

  resolve({ id, decision }: Resolved): void {
    const review = this.open.get(id);
    if (!review) return;
    this.close(review);
    this.arrange(() => this.drafts.update(draftKey(id), undefined));
    if (decision === undefined && review.edited) void reporting(() => offerDraft(review));
  }

  orphan(workspace: Workspace): void {
    for (const review of this.all) review.orphaned ||= review.workspace === workspace;
  }

  /** Their drafts stay stored, for when their session is resumed. */
  closeOrphans(workspace: Workspace): void {
    for (const review of this.all.filter((review) => review.workspace === workspace && review.orphaned)) {
      this.close(review);
      if (review.edited) void reporting(() => offerDraft(review));
    }
  }

  dispose(): void {
    this.registrations.dispose();
  }

  /** The next review takes over its tab's place, and the focus if the user answered there. Else the file below gets it. */
  private close(review: Review): void {
    const place = this.all.indexOf(review);
    this.open.delete(review.id);
    this.changes.fire();
    this.arrange(async () => {
      await review.end();
      const tab = review.tabs.find((tab) => tab.isActive);
      const next = this.all[place] ?? this.all[0];
      const preserveFocus = this.chatFocused || !review.answeredHere || !tab?.group.isActive;
      if (tab) await next?.show({ viewColumn: (next.tabs[0] ?? tab).group.viewColumn, preserveFocus });
      await review.close(preserveFocus || next !== undefined);
    });
    this.arrange(() => this.showFirst());
  }

  private arrange(task: () => unknown): void {
    this.arranging = this.arranging.then(() => reporting(task));
  }

  /** A review never covers another, nor the editor that the user may be typing in. */
  private async showFirst(): Promise<void> {
    const bare = this.all.find((review) => review.bareTabs.length > 0);
    if (bare) return bare.show({ preserveFocus: true });
    if (this.all.some((review) => review.tabs.length > 0)) return;
    const inPlace = this.chatFocused || !vscode.window.tabGroups.activeTabGroup.activeTab;
    const viewColumn = inPlace ? vscode.ViewColumn.Active : vscode.ViewColumn.Beside;
    await this.all.find((review) => !review.shown)?.show({ viewColumn, preserveFocus: true });
  }
}

function draftKey(id: string): string {
  return `draft ${id}`;
}

async function offerDraft({ change, after }: Review): Promise<void> {
  const message = withoutLinks(`The proposal for ${change.path} was withdrawn, with your edits to it.`);
  if (!(await vscode.window.showWarningMessage(message, "Open My Draft"))) return;
  await vscode.window.showTextDocument(await vscode.workspace.openTextDocument({ content: after.text }));
}

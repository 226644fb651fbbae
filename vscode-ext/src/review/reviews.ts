import type { Change, Resolved } from "@margent/chat/protocol";
import * as vscode from "vscode";
import { reporting, withoutLinks } from "../errors";
import type { Workspace } from "../workspace";
import { allTabs, Review, uriOf } from "./review";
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
  private readonly registrations = vscode.Disposable.from(
    vscode.workspace.registerFileSystemProvider(SCHEME, this.files, { isCaseSensitive: true }),
    vscode.workspace.onDidChangeTextDocument((event) => this.files.find(event.document.uri)?.changed(event)),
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

  offer(workspace: Workspace, id: string, change: Change): void {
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
    this.arrange(() => this.showNext());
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
    for (const review of this.all) if (review.workspace === workspace && review.orphaned) this.close(review);
  }

  dispose(): void {
    this.registrations.dispose();
  }

  private close(review: Review): void {
    this.open.delete(review.id);
    this.changes.fire();
    this.arrange(() => review.close());
    this.arrange(() => this.showNext());
  }

  private arrange(task: () => unknown): void {
    this.arranging = this.arranging.then(() => reporting(task));
  }

  /** A review never covers another, nor the editor that the user may be typing in. */
  private async showNext(): Promise<void> {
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

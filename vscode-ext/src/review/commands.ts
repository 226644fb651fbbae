import { briefly, OP_ICONS, whatIsLeft } from "@margent/chat/counts";
import type { ReviewAction } from "@margent/chat/protocol";
import * as vscode from "vscode";
import type { Commands } from "../commands";
import { uriOf } from "../editors";
import { withoutIcons } from "../errors";
import type { HunkReference } from "./lenses";
import type { Review } from "./review";
import type { Reviews } from "./reviews";

/** Presses closer together than this come from a key that is held down. */
const KEY_REPEAT_MS = 120;

/** A hunk's button passes its hunk, a menu its editor's resource, and a key nothing. */
type Source = HunkReference | vscode.Uri | undefined;

/** The commands that act on one review. */
export function reviewCommands(reviews: Reviews): Commands {
  let pressed: { review?: Review; at: number } = { at: 0 };

  function reviewOf(source: Source): Review {
    const review =
      source && "question" in source
        ? reviews.find(source.question)
        : source
          ? reviews.at(source)
          : active(reviews);
    if (!review) throw new Error("No review is open in this editor.");
    return review;
  }

  /** A held key stops at the end of its file, and does not run on into the next one. */
  function press(run: (review: Review, source: Source) => Promise<void>) {
    return async (source: Source): Promise<void> => {
      const held = source === undefined && Date.now() - pressed.at < KEY_REPEAT_MS;
      pressed.at = Date.now();
      if (held && active(reviews) !== pressed.review) return;
      const review = reviewOf(source);
      pressed = { review, at: Date.now() };
      await run(review, source);
    };
  }

  function decide(review: Review, source: Source, action: ReviewAction, comment?: string): Promise<void> {
    if (source && "question" in source)
      return review.decideHunk(action, { ...source, text: review.after }, comment);
    return review.decideAtCursor(action, comment);
  }

  async function explain(source: Source, action: ReviewAction, prompt: string): Promise<void> {
    const review = reviewOf(source);
    const comment = (await vscode.window.showInputBox({ prompt, ignoreFocusOut: true }))?.trim();
    if (comment !== undefined) await decide(review, source, action, comment || undefined);
  }

  return {
    acceptHunk: press((review, source) => decide(review, source, "accept")),
    rejectHunk: press((review, source) => decide(review, source, "reject")),
    acceptFile: press((review) => review.decideAll("accept_rest")),
    rejectFile: press((review) => review.decideAll("reject_rest")),
    rejectHunkWithReason: (source: Source) =>
      explain(source, "reject", "Why are you rejecting this? The model hears your reason."),
    commentOnHunk: (source: Source) =>
      explain(source, "comment", "Comment on this hunk. The model hears it when the review ends."),
    undoDecision: (source: Source) => reviewOf(source).decideAll("undo"),
    toggleInlineView: () => vscode.commands.executeCommand("toggle.diff.renderSideBySide"),
  };
}

/** The commands that act on all the changes that wait. */
export function changesCommands(reviews: Reviews): Commands {
  function waiting(): [Review, ...Review[]] {
    const [oldest, ...rest] = reviews.all;
    if (!oldest) throw new Error("No change is waiting for review.");
    return [oldest, ...rest];
  }

  /** Only those of one workspace: the one in front of the user. */
  async function decideAll(accept: boolean): Promise<void> {
    const { workspace } = active(reviews) ?? waiting()[0];
    const ids = reviews.all.filter((review) => review.workspace === workspace).map(({ id }) => id);
    const [left] = (await workspace.request("agent/reviewAll", { ids, accept })).left;
    const review = reviews.find(left ?? "");
    if (!review) return;
    const verb = accept ? "accepted" : "rejected";
    void vscode.window.showWarningMessage(`A change with a warning has to be ${verb} by itself.`);
    await reviews.show(review);
  }

  function move(step: number): Promise<void> {
    const from = active(reviews);
    return reviews.show(from ? reviews.neighbour(from, step) : waiting()[0]);
  }

  return {
    openReview: () => reviews.show(waiting()[0]),
    nextFile: () => move(1),
    previousFile: () => move(-1),
    acceptAll: () => decideAll(true),
    rejectAll: () => decideAll(false),
    async showChanges() {
      const items = waiting().map((review) => ({
        review,
        label: withoutIcons(review.change.path),
        description: withoutIcons(briefly(review.change)),
        detail: review.warning && withoutIcons(review.warning),
        iconPath: new vscode.ThemeIcon(review.warning ? "warning" : OP_ICONS[review.change.op]),
      }));
      const placeHolder = whatIsLeft(items.map(({ review }) => review.change));
      const picked = await vscode.window.showQuickPick(items, { placeHolder });
      if (picked) await reviews.show(picked.review);
    },
  };
}

function active(reviews: Reviews): Review | undefined {
  return reviews.at(uriOf(vscode.window.tabGroups.activeTabGroup.activeTab));
}

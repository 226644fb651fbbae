import type { ReviewAction } from "@margent/chat/protocol";
import * as vscode from "vscode";
import type { Commands } from "../commands";
import type { HunkReference } from "./lenses";
import { uriOf, type Review } from "./review";
import type { Reviews } from "./reviews";

/** A hunk's button passes its hunk, a menu its editor's resource, and a key nothing. */
type Source = HunkReference | vscode.Uri | undefined;

export function reviewCommands(reviews: Reviews): Commands {
  function reviewOf(source: Source): Review {
    const review =
      source && "question" in source
        ? reviews.find(source.question)
        : reviews.at(source ?? uriOf(vscode.window.tabGroups.activeTabGroup.activeTab));
    if (!review) throw new Error("No review is open in this editor.");
    return review;
  }

  function decide(
    action: ReviewAction,
    source: Source,
    comment?: string,
    review = reviewOf(source),
  ): Promise<void> {
    if (source && "question" in source)
      return review.decideHunk(action, { ...source, text: review.after }, comment);
    return review.decideAtCursor(action, comment);
  }

  return {
    acceptHunk: (source: Source) => decide("accept", source),
    rejectHunk: (source: Source) => decide("reject", source),
    async rejectHunkWithReason(source: Source) {
      const review = reviewOf(source);
      const prompt = "Why are you rejecting this? The model hears your reason.";
      const reason = await vscode.window.showInputBox({ prompt, ignoreFocusOut: true });
      if (reason !== undefined) await decide("reject", source, reason.trim() || undefined, review);
    },
    acceptFile: (source: Source) => reviewOf(source).decideAll("accept_rest"),
    rejectFile: (source: Source) => reviewOf(source).decideAll("reject_rest"),
    undoDecision: (source: Source) => reviewOf(source).decideAll("undo"),
    openReview() {
      const [oldest] = reviews.all;
      if (!oldest) throw new Error("No change is waiting for review.");
      return oldest.show();
    },
  };
}

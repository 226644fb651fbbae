// How far reviews have come, in words. It has no DOM, so a host can say the same.

import type { Change, ChangeOp } from "./protocol";

export const OP_ICONS: Record<ChangeOp, string> = {
  create: "diff-added",
  modify: "diff-modified",
  delete: "diff-removed",
  move: "diff-renamed",
};

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** It never had a hunk, as with a move or an empty file, so it can only be decided whole. */
export function isHunkless({ hunks, accepted, rejected }: Change): boolean {
  return hunks.length + accepted + rejected === 0;
}

export function progress(change: Change): string {
  if (isHunkless(change)) return "No lines change";
  const { hunks, accepted, rejected } = change;
  const decided = [accepted > 0 && `${accepted} accepted`, rejected > 0 && `${rejected} rejected`];
  return [counted(hunks.length, "hunk"), ...decided].filter(Boolean).join(", ");
}

/** What a file's row in a list of changes says beside its path. */
export function briefly({ op, from, hunks }: Change): string {
  if (op === "move") return `moved from ${from ?? "elsewhere"}`;
  return op === "create" ? "new" : op === "delete" ? "deleted" : counted(hunks.length, "hunk");
}

export function whatIsLeft(changes: Change[]): string {
  const hunks = changes.reduce((sum, change) => sum + change.hunks.length, 0);
  return `${counted(changes.length, "file")}${hunks > 0 ? `, ${counted(hunks, "hunk")}` : ""} left`;
}

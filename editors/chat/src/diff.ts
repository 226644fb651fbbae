import { h } from "./dom";
import type { Change } from "./protocol";

const MAX_LINES = 400;
const STYLES: Record<string, string> = { "+": "added", "-": "removed", "@": "range" };

/** Colours the lines of a unified diff. */
export function drawDiff(lines: string[]): HTMLElement {
  const rows = lines
    .slice(0, MAX_LINES)
    .map((line) => h("div", { class: STYLES[line.charAt(0)] ?? "" }, line));
  if (lines.length > MAX_LINES)
    rows.push(h("div", { class: "range" }, `… ${lines.length - MAX_LINES} more lines`));
  return h("pre", { class: "diff", "aria-label": "Diff", role: "group" }, h("div", {}, ...rows));
}

/** Without the file header, which the item's summary already gives. */
export function linesOfDiff(diff: string): string[] {
  return diff
    .replace(/^--- .*\n\+\+\+ .*\n/, "")
    .replace(/\n$/, "")
    .split("\n");
}

export function linesOfChange({ before, after, hunks }: Change): string[] {
  const [old, draft] = [before.split("\n"), after.split("\n")];
  return hunks.flatMap(({ beforeStart, beforeLines, afterStart, afterLines }) => [
    `@@ line ${beforeStart + 1} @@`,
    ...old.slice(beforeStart, beforeStart + beforeLines).map((line) => `-${line}`),
    ...draft.slice(afterStart, afterStart + afterLines).map((line) => `+${line}`),
  ]);
}

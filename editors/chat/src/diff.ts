import { button, h } from "./dom";
import type { Change, Hunk, Side, Words } from "./protocol";

/** Rows drawn at once. The rest wait behind a button. */
const PAGE_ROWS = 200;
const CONTEXT_LINES = 2;
const STYLES: Record<string, string> = { "+": "added", "-": "removed", "@": "range" };

type Row = () => HTMLElement;

/** Colours a unified diff. Its files are named only if there are several, since the item's summary names one. */
export function drawDiff(diff: string): HTMLElement {
  const [start = "", ...files] = diff.split(/^--- .*\n\+\+\+ (.*)\n(?=@@)/m);
  const rows = (text: string): Row[] =>
    linesOf(text).map((line) => () => h("div", { class: STYLES[line.charAt(0)] ?? "" }, line));
  const name = (path: string): Row[] => (files.length > 2 ? [() => h("div", { class: "file" }, path)] : []);
  return drawRows([
    ...rows(start),
    ...files.flatMap((part, index) => (index % 2 === 0 ? name(part) : rows(part))),
  ]);
}

/** Draws the undecided hunks of a change, with the words that differ marked. */
export class ChangeDiff {
  private readonly lines: Record<Side, string[]>;
  private readonly words = new Map<string, Words[]>();

  constructor(private readonly change: Change) {
    this.lines = { before: linesOf(change.before), after: linesOf(change.after) };
    for (const part of change.words) {
      const key = `${part.side} ${part.line}`;
      this.words.set(key, [...(this.words.get(key) ?? []), part]);
    }
  }

  all(): HTMLElement {
    const heading = (hunk: Hunk) => () => h("div", { class: "range" }, `@@ line ${hunk.beforeStart + 1} @@`);
    return drawRows(this.change.hunks.flatMap((hunk) => [heading(hunk), ...this.changed(hunk)]));
  }

  /** One hunk among the unchanged lines around it. */
  hunk(hunk: Hunk, index: number): HTMLElement {
    const [previous, next] = [this.change.hunks[index - 1], this.change.hunks[index + 1]];
    const end = hunk.beforeStart + hunk.beforeLines;
    const from = Math.max(
      hunk.beforeStart - CONTEXT_LINES,
      previous ? previous.beforeStart + previous.beforeLines : 0,
    );
    const to = Math.min(end + CONTEXT_LINES, next?.beforeStart ?? Infinity);
    const context = (start: number, stop: number): Row[] =>
      this.lines.before.slice(start, stop).map((line) => () => h("div", { class: "context" }, ` ${line}`));
    return drawRows([...context(from, hunk.beforeStart), ...this.changed(hunk), ...context(end, to)]);
  }

  private changed({ beforeStart, beforeLines, afterStart, afterLines }: Hunk): Row[] {
    const rows = (side: Side, start: number, length: number): Row[] =>
      Array.from({ length }, (_, offset) => () => this.row(side, start + offset));
    return [...rows("before", beforeStart, beforeLines), ...rows("after", afterStart, afterLines)];
  }

  private row(side: Side, line: number): HTMLElement {
    const parts = marked(this.lines[side][line] ?? "", this.words.get(`${side} ${line}`) ?? []);
    const sign = side === "before" ? "-" : "+";
    return h("div", { class: STYLES[sign] ?? "" }, sign, ...parts);
  }
}

function linesOf(text: string): string[] {
  return text === "" ? [] : text.replace(/\n$/, "").split("\n");
}

/** The ranges count UTF-8 bytes. */
function marked(line: string, words: Words[]): (Node | string)[] {
  if (words.length === 0) return [line];
  const bytes = new TextEncoder().encode(line);
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  const cut = (start: number, end?: number): string => decoder.decode(bytes.subarray(start, end));
  const parts = words.flatMap(({ start, end }, index) => [
    cut(words[index - 1]?.end ?? 0, start),
    h("mark", {}, cut(start, end)),
  ]);
  return [...parts, cut(words.at(-1)?.end ?? 0)];
}

function drawRows(rows: Row[]): HTMLElement {
  const body = h("div");
  const more = button("", "link more", () => drawPage());
  const drawPage = (): void => {
    const drawn = body.childElementCount;
    body.append(...rows.slice(drawn, drawn + Math.max(drawn, PAGE_ROWS)).map((row) => row()));
    more.textContent = `${rows.length - body.childElementCount} more lines`;
    if (body.childElementCount === rows.length) more.remove();
  };
  const element = h("pre", { class: "diff", "aria-label": "Diff", role: "group" }, body, more);
  drawPage();
  return element;
}

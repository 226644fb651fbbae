import type { Token, Tokens } from "marked";
import { lex, render } from "./markdown";

/** The most source that one step parses and draws, so that no step holds up a frame. */
const SLICE = 2048;

/** Where the parts of a block that was cut in two are joined again. */
const JOINTS = { code: "pre > code", table: "tbody", list: "ul, ol" } as const;
type Joint = keyof typeof JOINTS;

/** Draws Markdown as it arrives. Finished blocks are drawn once; only the last is drawn again. */
export class MarkdownStream {
  /** The source that is not yet drawn for good. */
  private rest = "";
  /** The nodes drawn from `rest`. */
  private tail: ChildNode[] = [];
  /** A long block that goes on in `rest`, and the lines that open it again. */
  private cut?: { joint: Joint; target: Element; opening: string };

  constructor(private readonly element: HTMLElement) {}

  append(text: string): void {
    this.rest += text.replaceAll("\r", "");
  }

  /** Draws one slice, and says whether there is more. */
  step(): boolean {
    for (const node of this.tail) node.remove();
    this.tail = [];
    const more = this.rest.length > SLICE;
    const slice = this.rest.slice(0, SLICE);
    // Half a line cannot tell whether the block before it has ended.
    const lines = slice.slice(0, slice.lastIndexOf("\n") + 1);
    if (!this.drawFinishedBlocks(lines) && more) this.drawPartOfBlock(lines || wholeWords(slice));
    if (!more) this.tail = this.draw(lex(this.opening + this.rest));
    return more;
  }

  private get opening(): string {
    return this.cut?.opening ?? "";
  }

  private drawFinishedBlocks(lines: string): boolean {
    const source = this.opening + lines;
    const tokens = lex(source);
    const last = tokens.findLastIndex((token) => token.type !== "space");
    const end = last > 0 ? startOf(tokens[last], source) - this.opening.length : 0;
    if (end <= 0) return false;
    this.draw(tokens.slice(0, last));
    this.rest = this.rest.slice(end);
    this.cut = undefined;
    return true;
  }

  /** Draws the start of a block that is longer than a slice, and notes how it goes on. */
  private drawPartOfBlock(part: string): void {
    const block = lex(this.opening + part).find((token) => token.type !== "space");
    if (block?.type === "list") {
      const lastItem = startOf((block as Tokens.List).items.at(-1), part);
      if (lastItem > 0) part = part.slice(0, lastItem);
    }
    this.draw(lex(this.opening + part));
    this.rest = this.rest.slice(part.length);
    const ended = block?.type === "table" && (this.opening + part).endsWith("\n\n");
    const opening = block && !ended ? reopening(block) : undefined;
    if (opening === undefined) {
      this.cut = undefined;
      return;
    }
    const joint = block?.type as Joint;
    const target = this.cut?.joint === joint ? this.cut.target : find(this.element.lastElementChild, joint);
    this.cut = target && { joint, target, opening };
    if (joint === "code" && part.endsWith("\n")) target?.append("\n");
  }

  private draw(tokens: Token[]): ChildNode[] {
    const fragment = render(tokens);
    const nodes: ChildNode[] = [];
    const continued = this.cut && find(fragment.firstElementChild, this.cut.joint);
    if (continued) {
      nodes.push(...continued.childNodes);
      this.cut?.target.append(...nodes);
      fragment.firstElementChild?.remove();
    }
    nodes.push(...fragment.childNodes);
    this.element.append(fragment);
    return nodes;
  }
}

function find(block: Element | null, joint: Joint): Element | undefined {
  const selector = JOINTS[joint];
  if (block?.matches(selector)) return block;
  return (joint !== "list" && block?.querySelector(selector)) || undefined;
}

/** Where the last token of `source` starts, or -1. */
function startOf(token: Token | undefined, source: string): number {
  return token ? source.lastIndexOf(token.raw.trimEnd()) : -1;
}

/** The lines that make what follows parse as more of this block, if it is a kind that can go on. */
function reopening(block: Token): string | undefined {
  const lines = block.raw.trimEnd().split("\n");
  if (block.type === "list") return "";
  if (block.type === "table") return `${lines.slice(0, 2).join("\n")}\n`;
  const fence = block.type === "code" ? /^ {0,3}(`{3,}|~{3,})/.exec(block.raw)?.[1] : undefined;
  const closed = fence !== undefined && lines.length > 1 && lines.at(-1)?.trim() === fence;
  return fence === undefined || closed ? undefined : `${lines[0] ?? fence}\n`;
}

function wholeWords(text: string): string {
  return text.slice(0, text.lastIndexOf(" ") + 1) || text.replace(/[\ud800-\udbff]$/, "");
}

import { counted, isHunkless, progress } from "./counts";
import { ChangeDiff } from "./diff";
import { button, h, icon, iconButton, isComposing } from "./dom";
import type { Change, Hunk, ReviewAction, ReviewParams } from "./protocol";
import { messageOf, type Transport } from "./transport";

/** Hunks in the document at a time, so that a step costs the same however many there are. */
const PAGE_HUNKS = 20;
const KEYS = "y accept · n reject · c comment · u undo · j k move · Y N the rest";
const TO_KEYS = "Shift+Tab from the input to review by key";

/** What stays with a hunk while decisions renumber it. */
interface Slot {
  comments: string[];
  /** A comment that is being typed. */
  draft?: string;
}

/** Reviews a change hunk by hunk inside its card. Keys and clicks take effect in order, each on the last one's result. */
export class HunkReview {
  private readonly list = h("div", {
    class: "hunks",
    role: "group",
    tabindex: "0",
    "aria-label": `Hunks. ${KEYS}`,
  });
  private readonly count = h("span", { class: "label", role: "status" });
  private readonly undoButton = button("Undo", "link", () => this.enqueue(() => this.undo()));
  private readonly rejectRest = button("Reject the rest", "link", () => this.finish("reject_rest"));
  private readonly failure = h("div", { class: "failure", role: "alert" });
  readonly element = h(
    "div",
    { class: "review" },
    h("div", { class: "hint" }, this.count, this.undoButton, this.rejectRest),
    this.list,
    h("div", { class: "hint keys", "aria-hidden": "true" }, h("span", {}, KEYS), h("span", {}, TO_KEYS)),
    this.failure,
  );

  private slots: Slot[] = [];
  private decided: { index: number; slot: Slot }[] = [];
  private readonly drawn = new Map<Slot, HTMLElement>();
  private current = 0;
  private first = 0;
  private queue: Promise<void> = Promise.resolve();
  private done = false;

  constructor(
    private readonly transport: Transport,
    private readonly id: string,
    private change: Change,
    private readonly changed: (change: Change) => void,
  ) {
    this.list.addEventListener("keydown", (event) => this.keydown(event));
    this.draw();
  }

  focus(): void {
    this.list.focus({ preventScroll: true });
  }

  /** Settles once the server has every step taken so far. */
  flush(): Promise<void> {
    return this.queue;
  }

  clearFailure(): void {
    this.failure.textContent = "";
  }

  /** Takes up a state that was reached elsewhere. */
  show(change: Change): void {
    if (change.revision === this.change.revision) return;
    this.change = change;
    this.forget();
    this.draw();
  }

  private keydown(event: KeyboardEvent): void {
    if (event.target instanceof HTMLInputElement || event.ctrlKey || event.metaKey || event.altKey) return;
    const move = (to: () => number) => () => this.enqueue(() => this.select(to()));
    const moves: Record<string, () => void> = {
      j: move(() => this.current + 1),
      ArrowDown: move(() => this.current + 1),
      k: move(() => this.current - 1),
      ArrowUp: move(() => this.current - 1),
      Home: move(() => 0),
      End: move(() => Infinity),
    };
    // By Shift and not by case, so that Caps Lock never accepts a whole file.
    const steps: Record<string, () => void> = {
      y: () => (event.shiftKey ? this.finish("accept_rest") : this.enqueue(() => this.decide("accept"))),
      n: () => (event.shiftKey ? this.finish("reject_rest") : this.enqueue(() => this.decide("reject"))),
      u: () => this.enqueue(() => this.undo()),
      c: () => this.enqueue(() => this.openComment()),
    };
    const step = steps[event.key.toLowerCase()];
    if (!step && !moves[event.key]) return;
    event.preventDefault();
    moves[event.key]?.();
    // A key that is held down would decide hunks that nobody has seen.
    if (!event.repeat) step?.();
  }

  private enqueue(task: () => Promise<void> | void): void {
    this.queue = this.queue.then(async () => {
      if (this.done) return;
      this.clearFailure();
      try {
        await task();
      } catch (error) {
        this.failure.textContent = messageOf(error);
        await this.catchUp();
      }
    });
  }

  /** Another client may have taken a step. */
  private async catchUp(): Promise<void> {
    const reading = this.transport.request("agent/review", { id: this.id, revision: this.change.revision });
    const state = await reading.catch(() => undefined);
    if (!state) return;
    this.show(state.change);
    this.changed(state.change);
  }

  private async step(params: Omit<ReviewParams, "id" | "revision">): Promise<void> {
    const { id, change } = this;
    const state = await this.transport.request("agent/review", { ...params, id, revision: change.revision });
    this.done = state.done;
    this.change = state.change;
    this.changed(state.change);
  }

  private finish(action: ReviewAction): void {
    this.enqueue(() => this.step({ action }));
  }

  /** A reason that is being typed goes with the decision. */
  private async decide(action: "accept" | "reject", slot = this.slots[this.current]): Promise<void> {
    if (isHunkless(this.change)) return this.step({ action: `${action}_rest` });
    const index = slot ? this.slots.indexOf(slot) : -1;
    const hunk = this.change.hunks[index];
    if (!slot || !hunk) return;
    await this.step({ action, ...placeOf(hunk), comment: slot.draft });
    slot.draft = undefined;
    this.slots.splice(index, 1);
    this.decided.push({ index, slot });
    this.current = index;
    this.draw();
  }

  private async undo(): Promise<void> {
    await this.step({ action: "undo" });
    const last = this.decided.pop();
    if (last) this.slots.splice(last.index, 0, last.slot);
    this.current = last?.index ?? this.current;
    this.draw();
  }

  private openComment(slot = this.slots[this.current]): void {
    if (!slot || !this.slots.includes(slot)) return;
    slot.draft ??= "";
    this.current = this.slots.indexOf(slot);
    this.draw();
    this.drawn.get(slot)?.querySelector("input")?.focus();
  }

  private async sendComment(slot: Slot): Promise<void> {
    const hunk = this.change.hunks[this.slots.indexOf(slot)];
    const comment = slot.draft?.trim();
    if (hunk && comment) {
      await this.step({ action: "comment", ...placeOf(hunk), comment });
      slot.comments.push(comment);
    }
    slot.draft = undefined;
    this.draw();
  }

  private select(index: number): void {
    this.current = Math.max(0, Math.min(index, this.slots.length - 1));
    const slot = this.slots[this.current];
    if (slot && this.drawn.has(slot)) this.showCurrent();
    else this.draw();
  }

  private forget(): void {
    this.slots = this.change.hunks.map(() => ({ comments: [] }));
    this.decided = [];
  }

  private draw(): void {
    const { change } = this;
    if (this.slots.length !== change.hunks.length) this.forget();
    this.current = Math.max(0, Math.min(this.current, this.slots.length - 1));
    if (this.current < this.first || this.current >= this.first + PAGE_HUNKS)
      this.first = this.current - (this.current % PAGE_HUNKS);
    const end = this.first + PAGE_HUNKS;
    const page = (count: number, which: string, index: number): HTMLElement[] =>
      count > 0
        ? [button(counted(count, `${which} hunk`), "link", () => this.enqueue(() => this.select(index)))]
        : [];

    const focused = this.element.contains(document.activeElement);
    const diff = new ChangeDiff(change);
    this.drawn.clear();
    change.hunks.slice(this.first, end).forEach((hunk, offset) => {
      const slot = this.slots[this.first + offset];
      if (slot) this.drawn.set(slot, this.drawHunk(hunk, slot, diff.hunk(hunk, this.first + offset)));
    });
    const later = page(change.hunks.length - end, "later", end);
    this.list.replaceChildren(
      ...page(this.first, "earlier", this.first - 1),
      ...this.drawn.values(),
      ...later,
    );
    this.undoButton.hidden = change.accepted + change.rejected === 0;
    this.rejectRest.hidden = change.accepted === 0;
    if (focused) this.focus();
    this.showCurrent();
  }

  private showCurrent(): void {
    const current = this.slots[this.current];
    for (const [slot, element] of this.drawn) element.ariaCurrent = String(slot === current);
    const place = this.slots.length > 1 ? `${this.current + 1} of ` : "";
    this.count.textContent = place + progress(this.change);
    const element = current && this.drawn.get(current);
    if (!element?.isConnected) return;
    element.scrollIntoView({ block: element.offsetHeight > this.list.clientHeight ? "start" : "nearest" });
  }

  private drawHunk(hunk: Hunk, slot: Slot, diff: HTMLElement): HTMLElement {
    const label = `Line ${hunk.beforeStart + 1}`;
    const buttons = [
      iconButton("comment", "Comment (c)", () => this.enqueue(() => this.openComment(slot))),
      iconButton("discard", "Reject hunk (n)", () => this.enqueue(() => this.decide("reject", slot))),
      iconButton("check", "Accept hunk (y)", () => this.enqueue(() => this.decide("accept", slot))),
    ];
    // They have keys, and Tab should cross the list in one step.
    for (const element of [...buttons, diff]) element.tabIndex = -1;
    diff.addEventListener("click", () => this.enqueue(() => this.select(this.slots.indexOf(slot))));
    return h(
      "div",
      { class: "hunk", role: "group", "aria-label": label },
      h("div", { class: "hint" }, h("span", { class: "label" }, label), ...buttons),
      diff,
      ...slot.comments.map((comment) => h("div", { class: "comment" }, icon("comment"), comment)),
      slot.draft !== undefined && this.commentForm(slot),
    );
  }

  private commentForm(slot: Slot): HTMLElement {
    const field = h("input", { type: "text", "aria-label": "Comment", placeholder: "The model hears this" });
    field.value = slot.draft ?? "";
    const send = (): void => {
      this.focus();
      this.enqueue(() => this.sendComment(slot));
    };
    field.addEventListener("input", () => (slot.draft = field.value));
    field.addEventListener("keydown", (event) => {
      if (isComposing(event) || (event.key !== "Enter" && event.key !== "Escape")) return;
      if (event.key === "Escape") slot.draft = undefined;
      send();
    });
    return h("div", { class: "feedback" }, field, button("Comment", "secondary", send));
  }
}

/** A hunk that only removes has no line in the draft. */
function placeOf({ beforeStart, afterStart, afterLines }: Hunk): Pick<ReviewParams, "side" | "line"> {
  return afterLines > 0 ? { side: "after", line: afterStart } : { side: "before", line: beforeStart };
}

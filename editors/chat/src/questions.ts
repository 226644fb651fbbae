import { Card } from "./card";
import { ChangeList, type ListedChange } from "./change-list";
import { h } from "./dom";
import type { Change, Question } from "./protocol";
import type { Host, Transport } from "./transport";

export interface QuestionActions {
  failed(error: unknown): void;
  returnFocus(): void;
}

/** The open questions. Those about changes share a list, and only the current one's card is on show. */
export class Questions {
  private readonly stack = h("div");
  private readonly list = new ChangeList({
    open: (id) => this.open(id),
    move: (step) => this.move(step),
    decideAll: (ids, accept) => void this.decideAll(ids, accept),
  });
  private readonly changeCard = h("div");
  /** The list is lowest, so that it stays put while cards of other heights come and go. */
  readonly element = h(
    "div",
    { class: "questions" },
    h("div", {}, this.stack, this.changeCard, this.list.element),
  );
  private readonly cards = new Map<string, Card>();
  /** The latest word on each review. The host's can overtake the question itself. */
  private readonly changes = new Map<string, Change>();
  private current?: string;
  private feedback: Record<string, string>;
  private drawQueued = false;

  constructor(
    private readonly transport: Transport,
    private readonly host: Host,
    private readonly actions: QuestionActions,
  ) {
    this.feedback = host.state.feedback ?? {};
  }

  get count(): number {
    return this.cards.size;
  }

  /** Shows exactly these, and leaves alone the cards that stay. */
  reset(questions: Question[]): void {
    for (const id of this.cards.keys()) {
      if (!questions.some((question) => question.id === id)) this.hide(id);
    }
    for (const card of this.cards.values()) card.clearFailure();
    for (const question of questions) this.show(question);
  }

  show(question: Question): void {
    const { id, change } = question;
    if (!this.cards.has(id)) {
      const card = new Card(question, this.feedback[id] ?? "", this.transport, this.host, {
        answer: (answer) =>
          void this.transport
            .request("agent/confirm", answer)
            .catch((error: unknown) => this.actions.failed(error)),
        typed: (text) => this.keepFeedback(id, text),
        reviewed: (next) => this.showChange(id, next),
      });
      this.cards.set(id, card);
      // Above the others, so that no button moves from under the pointer.
      if (!change) this.stack.prepend(card.element);
    }
    if (change && !(this.host.openReview && this.changes.has(id))) this.changes.set(id, change);
    this.drawSoon();
  }

  showChange(id: string, change: Change): void {
    this.changes.set(id, change);
    this.drawSoon();
  }

  /** Brings a change's card on show. */
  select(id: string): void {
    if (!this.cards.has(id)) return;
    this.current = id;
    this.drawSoon();
  }

  /** Gives the focus to the current change, or else the oldest question, and says whether there is one. */
  focus(): boolean {
    this.draw();
    const card = this.cards.get(this.current ?? "") ?? this.cards.values().next().value;
    card?.focus();
    return card !== undefined;
  }

  resolve(id: string): void {
    this.hide(id);
    this.changes.delete(id);
    if (id in this.feedback) this.keepFeedback(id, "");
  }

  private get listed(): ListedChange[] {
    return [...this.cards].flatMap(([id, { question }]) => {
      const change = this.changes.get(id);
      return change ? [{ id, change, warning: question.detail }] : [];
    });
  }

  private neighbour(step: number): string | undefined {
    const { listed } = this;
    return listed.at((listed.findIndex(({ id }) => id === this.current) + step) % listed.length)?.id;
  }

  private move(step: number): void {
    const id = this.neighbour(step);
    if (id !== undefined) this.open(id, true);
  }

  private open(id: string, keepFocus = false): void {
    this.select(id);
    if (this.host.openReview) this.host.openReview(id, keepFocus);
    else if (!keepFocus) this.focus();
  }

  private async decideAll(ids: string[], accept: boolean): Promise<void> {
    try {
      await Promise.all([...this.cards.values()].map((card) => card.flush()));
      const [left] = (await this.transport.request("agent/reviewAll", { ids, accept })).left;
      if (left !== undefined) this.open(left, true);
    } catch (error) {
      this.actions.failed(error);
    }
  }

  private hide(id: string): void {
    const holds = (element?: HTMLElement): boolean =>
      document.hasFocus() && !!element?.contains(document.activeElement);
    const element = this.cards.get(id)?.element;
    const focused = holds(element) || (this.listed.length <= 2 && holds(this.list.element));
    const next = id === this.current ? this.neighbour(1) : undefined;
    if (next !== undefined) this.current = next;
    element?.remove();
    this.cards.delete(id);
    this.drawSoon();
    if (!focused) return;
    if (next !== undefined && next !== id) this.focus();
    else this.actions.returnFocus();
  }

  /** Once for a whole batch. A timer, because frames stop while the view is hidden. */
  private drawSoon(): void {
    if (!this.drawQueued) setTimeout(() => this.draw());
    this.drawQueued = true;
  }

  private draw(): void {
    this.drawQueued = false;
    const { listed } = this;
    const current = listed.find(({ id }) => id === this.current) ?? listed[0];
    this.current = current?.id;
    this.list.show(listed, this.current);
    const card = current && this.cards.get(current.id);
    if (card) card.showChange(current.change);
    if (!card?.element.isConnected) this.changeCard.replaceChildren(...(card ? [card.element] : []));
  }

  private keepFeedback(id: string, text: string): void {
    const entries = Object.entries({ ...this.feedback, [id]: text });
    this.feedback = Object.fromEntries(entries.filter(([, value]) => value !== ""));
    this.host.remember({ feedback: this.feedback });
  }
}

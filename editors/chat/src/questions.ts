import { drawDiff, linesOfChange } from "./diff";
import { button, h, icon, isComposing } from "./dom";
import type { Answer, Change, ConfirmParams, Question, QuestionKind } from "./protocol";
import type { Host } from "./transport";

const ICONS: Record<QuestionKind, string> = {
  edit: "diff-single",
  command: "terminal",
  tool: "tools",
  trust: "workspace-trusted",
  choice: "question",
  continue: "debug-continue",
};

interface Card {
  element: HTMLElement;
  change: HTMLElement;
}

/** The open questions. A card takes no focus and has no default answer. */
export class Questions {
  private readonly stack = h("div");
  readonly element = h("div", { class: "questions" }, this.stack);
  private readonly cards = new Map<string, Card>();
  /** The host's word on each review, which can overtake the question itself. */
  private readonly reviewed = new Map<string, Change>();
  private feedback: Record<string, string>;

  constructor(
    private readonly host: Host,
    private readonly answer: (params: ConfirmParams) => void,
    private readonly returnFocus: () => void,
  ) {
    this.feedback = host.state.feedback ?? {};
  }

  /** Shows exactly these, and leaves alone the cards that stay. */
  reset(questions: Question[]): void {
    for (const id of this.cards.keys()) {
      if (!questions.some((question) => question.id === id)) this.hide(id);
    }
    for (const question of questions) this.show(question);
  }

  show(question: Question): void {
    if (!this.cards.has(question.id)) {
      const card = this.card(question);
      this.cards.set(question.id, card);
      // Above the others, so that no button moves from under the pointer.
      this.stack.prepend(card.element);
    }
    const change = this.reviewed.get(question.id) ?? question.change;
    if (change) this.drawChange(question.id, change);
  }

  showChange(id: string, change: Change): void {
    this.reviewed.set(id, change);
    this.drawChange(id, change);
  }

  private drawChange(id: string, change: Change): void {
    const holder = this.cards.get(id)?.change;
    if (!holder) return;
    const summary = h("summary", {}, h("span", { class: "label" }, progress(change)), icon("chevron-right"));
    const details = h("details", { class: "step" }, summary);
    details.addEventListener("toggle", () => details.append(drawDiff(linesOfChange(change))), { once: true });
    details.open = holder.querySelector("details")?.open ?? !this.host.openReview;
    holder.replaceChildren(details);
  }

  resolve(id: string): void {
    this.hide(id);
    this.reviewed.delete(id);
    if (id in this.feedback) this.keepFeedback(id, "");
  }

  private hide(id: string): void {
    const element = this.cards.get(id)?.element;
    if (document.hasFocus() && element?.contains(document.activeElement)) this.returnFocus();
    element?.remove();
    this.cards.delete(id);
  }

  private keepFeedback(id: string, text: string): void {
    const entries = Object.entries({ ...this.feedback, [id]: text });
    this.feedback = Object.fromEntries(entries.filter(([, value]) => value !== ""));
    this.host.remember({ feedback: this.feedback });
  }

  private card({ id, kind, summary, detail, options }: Question): Card {
    const reason = h("input", {
      type: "text",
      "aria-label": "Feedback",
      placeholder: "What to do instead",
    });
    reason.value = this.feedback[id] ?? "";
    const feedback = (): string | undefined => reason.value.trim() || undefined;
    const deny = (): void => this.answer({ id, decision: "deny", feedback: feedback() });
    reason.addEventListener("input", () => this.keepFeedback(id, reason.value));
    reason.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && !isComposing(event)) deny();
    });
    const form = h("div", { class: "feedback" }, reason, button("Send feedback", "secondary", deny));
    form.hidden = reason.value === "";

    const { openReview } = this.host;
    const review = kind === "edit" && openReview && button("Review", "primary", () => openReview(id));
    const first = review || kind === "choice" ? undefined : options[0];
    const draw = (choice: Answer): HTMLElement =>
      button(choice.label, choice === first ? "primary" : "secondary", () => {
        const { decision, option } = choice;
        this.answer({ id, decision, option, feedback: decision === "deny" ? feedback() : undefined });
      });
    const answers = options.filter(({ decision }) => decision !== "always").map(draw);
    const lasting = options.filter(({ decision }) => decision === "always").map(draw);
    const always = lasting.length > 0 ? fold("Always…", lasting) : undefined;
    const explain = button("Deny with feedback…", "link", () => {
      form.hidden = false;
      reason.focus();
      explain.hidden = true;
    });
    explain.hidden = !form.hidden;
    const change = h("div");
    const element = h(
      "section",
      { class: `question ${kind}`, role: "group", "aria-label": summary },
      h("div", { class: "heading" }, icon(ICONS[kind]), h("span", {}, summary)),
      detail !== undefined && h("pre", { class: "detail" }, detail),
      change,
      h("div", { class: "answers" }, review, ...answers, always?.toggle, explain),
      always?.list,
      form,
    );
    return { element, change };
  }
}

function fold(label: string, answers: HTMLElement[]): { toggle: HTMLElement; list: HTMLElement } {
  const list = h("div", { class: "answers folded", hidden: "" }, ...answers);
  const toggle = button(label, "secondary", () => {
    toggle.ariaExpanded = String(!list.toggleAttribute("hidden"));
  });
  toggle.ariaExpanded = "false";
  return { toggle, list };
}

function progress({ hunks, accepted, rejected }: Change): string {
  const count = `${hunks.length} ${hunks.length === 1 ? "hunk" : "hunks"}`;
  return [count, accepted > 0 && `${accepted} accepted`, rejected > 0 && `${rejected} rejected`]
    .filter(Boolean)
    .join(", ");
}

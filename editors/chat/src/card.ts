import { isHunkless, progress } from "./counts";
import { ChangeDiff } from "./diff";
import { button, h, icon, isComposing } from "./dom";
import { HunkReview } from "./hunk-review";
import type { Answer, Change, ConfirmParams, Question, QuestionKind } from "./protocol";
import type { Host, Transport } from "./transport";

const ICONS: Record<QuestionKind, string> = {
  edit: "diff-single",
  command: "terminal",
  tool: "tools",
  trust: "workspace-trusted",
  choice: "question",
  continue: "debug-continue",
};

export interface CardActions {
  answer(params: ConfirmParams): void;
  /** The user typed in the field for their own words. */
  typed(feedback: string): void;
  /** A step in the card changed its review. */
  reviewed(change: Change): void;
}

/** One question. It takes no focus and has no default answer. */
export class Card {
  readonly element: HTMLElement;
  private readonly changeHolder = h("div", { class: "change" });
  private readonly reason = h("input", { type: "text" });
  private review?: HunkReview;

  constructor(
    readonly question: Question,
    feedback: string,
    private readonly transport: Transport,
    private readonly host: Host,
    private readonly actions: CardActions,
  ) {
    const { kind, summary, detail } = question;
    this.reason.value = feedback;
    this.element = h(
      "section",
      { class: `question ${kind}`, role: "group", "aria-label": summary, tabindex: "-1" },
      h("div", { class: "heading" }, icon(ICONS[kind]), h("span", {}, summary)),
      detail !== undefined && h("pre", { class: "detail" }, detail),
      this.changeHolder,
      ...(kind === "choice" ? this.drawChoices() : this.drawAnswers()),
    );
    this.element.addEventListener("keydown", (event) => this.keydown(event));
  }

  /** On nothing that Enter or Space would press. */
  focus(): void {
    (this.review ?? this.element).focus();
  }

  async flush(): Promise<void> {
    await this.review?.flush();
  }

  clearFailure(): void {
    this.review?.clearFailure();
  }

  showChange(change: Change): void {
    if (this.review) {
      this.review.show(change);
    } else if (this.host.openReview) {
      const open = this.changeHolder.querySelector("details")?.open;
      this.changeHolder.replaceChildren(isHunkless(change) ? "" : foldedDiff(change, open));
    } else {
      this.review = new HunkReview(this.transport, this.question.id, change, (next) =>
        this.actions.reviewed(next),
      );
      this.changeHolder.replaceChildren(this.review.element);
    }
  }

  /** A digit picks a numbered choice. */
  private keydown(event: KeyboardEvent): void {
    const { key, target, repeat, ctrlKey, metaKey, altKey } = event;
    if (this.question.kind !== "choice" || target === this.reason || repeat || ctrlKey || metaKey || altKey)
      return;
    const choice = this.question.options.find((choice) => choice.key === key && /\d/.test(key));
    if (choice) this.answer(choice);
  }

  private answer({ decision, option }: Pick<Answer, "decision" | "option">): void {
    const feedback = (decision === "deny" && this.reason.value.trim()) || undefined;
    void this.flush().then(() => this.actions.answer({ id: this.question.id, decision, option, feedback }));
  }

  private drawAnswers(): HTMLElement[] {
    const { id, kind, options } = this.question;
    const { openReview } = this.host;
    const review = kind === "edit" && openReview && button("Review", "primary", () => openReview(id));
    const draw = (choice: Answer): HTMLElement =>
      button(choice.label, !review && choice === options[0] ? "primary" : "secondary", () =>
        this.answer(choice),
      );
    const answers = options.filter(({ decision }) => decision !== "always").map(draw);
    const lasting = options.filter(({ decision }) => decision === "always").map(draw);
    const always = lasting.length > 0 ? fold("Always…", lasting) : undefined;
    const form = this.drawForm("Feedback", "What to do instead", "Send feedback");
    const explain = button("Deny with feedback…", "link", () => {
      form.hidden = false;
      this.reason.focus();
      explain.hidden = true;
    });
    form.hidden = this.reason.value === "";
    explain.hidden = !form.hidden;
    const row = h("div", { class: "answers" }, review, ...answers, always?.toggle, explain);
    return [row, ...(always ? [always.list] : []), form];
  }

  private drawChoices(): HTMLElement[] {
    const { options } = this.question;
    const buttons = options.map((choice) => {
      const element = button(choice.label, "secondary", () => this.answer(choice));
      if (/\d/.test(choice.key)) element.prepend(h("kbd", { "aria-hidden": "true" }, choice.key));
      return element;
    });
    const list = h("div", { class: "answers" }, ...buttons);
    return [list, this.drawForm("Your own answer", "Or answer in your own words", "Answer")];
  }

  private drawForm(label: string, placeholder: string, submit: string): HTMLElement {
    const { reason } = this;
    const send = (): void => {
      if (this.question.kind !== "choice" || reason.value.trim() !== "") this.answer({ decision: "deny" });
    };
    reason.ariaLabel = label;
    reason.placeholder = placeholder;
    reason.addEventListener("input", () => this.actions.typed(reason.value));
    reason.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && !isComposing(event)) send();
    });
    return h("div", { class: "feedback" }, reason, button(submit, "secondary", send));
  }
}

function foldedDiff(change: Change, open = false): HTMLElement {
  const summary = h("summary", {}, h("span", { class: "label" }, progress(change)), icon("chevron-right"));
  const details = h("details", { class: "step" }, summary);
  details.addEventListener("toggle", () => details.append(new ChangeDiff(change).all()), { once: true });
  details.open = open;
  return details;
}

function fold(label: string, answers: HTMLElement[]): { toggle: HTMLElement; list: HTMLElement } {
  const list = h("div", { class: "answers folded", hidden: "" }, ...answers);
  const toggle = button(label, "secondary", () => {
    toggle.ariaExpanded = String(!list.toggleAttribute("hidden"));
  });
  toggle.ariaExpanded = "false";
  return { toggle, list };
}

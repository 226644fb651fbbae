import type { Choice } from "./choices";
import { h } from "./dom";

let nextId = 0;

/** A list that is driven from a text field, which keeps the focus. */
export class Listbox<Value> {
  readonly element: HTMLElement;
  private choices: Choice<Value>[] = [];
  private index = 0;

  constructor(
    label: string,
    private readonly field: HTMLElement,
    private readonly pick: (choice: Choice<Value>) => void,
    private readonly decorate?: (row: HTMLElement, choice: Choice<Value>) => void,
  ) {
    const id = `listbox-${nextId++}`;
    this.element = h("div", { id, class: "listbox", role: "listbox", "aria-label": label, tabindex: "-1" });
    this.element.addEventListener("mousedown", (event) => event.preventDefault());
    field.setAttribute("aria-controls", id);
    field.setAttribute("aria-autocomplete", "list");
    this.show([]);
  }

  get active(): Choice<Value> | undefined {
    return this.choices[this.index];
  }

  show(choices: Choice<Value>[], active = 0): void {
    this.choices = choices;
    this.element.hidden = choices.length === 0;
    this.element.replaceChildren(...choices.map((choice, index) => this.row(choice, index)));
    this.activate(active);
  }

  /** Moves on an arrow key, and says whether it was one. */
  move(event: KeyboardEvent): boolean {
    const step = event.key === "ArrowDown" ? 1 : event.key === "ArrowUp" ? -1 : 0;
    if (step === 0 || this.choices.length === 0) return false;
    this.activate((this.index + step + this.choices.length) % this.choices.length);
    return true;
  }

  private row(choice: Choice<Value>, index: number): HTMLElement {
    const row = h(
      "div",
      { id: `${this.element.id}-${index}`, role: "option", "aria-selected": "false", title: choice.label },
      h("span", { class: "label" }, choice.label),
      h("span", { class: "description" }, choice.description),
    );
    row.addEventListener("click", (event) => {
      if (!event.defaultPrevented) this.pick(choice);
    });
    this.decorate?.(row, choice);
    return row;
  }

  private activate(index: number): void {
    this.element.children[this.index]?.setAttribute("aria-selected", "false");
    this.index = index;
    const row = this.element.children[index];
    row?.setAttribute("aria-selected", "true");
    row?.scrollIntoView({ block: "nearest" });
    if (row) this.field.setAttribute("aria-activedescendant", row.id);
    else this.field.removeAttribute("aria-activedescendant");
  }
}

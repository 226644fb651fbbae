import type { Choice } from "./choices";
import { button, h, icon, iconButton, isComposing } from "./dom";
import { Listbox } from "./listbox";
import { messageOf } from "./transport";

export interface Listing<Value> {
  choices: Choice<Value>[];
  note?: string;
}

export interface PickerOptions<Value> {
  title: string;
  /** Hangs from the top of the view, not above the input. */
  atTop?: boolean;
  search(query: string): Listing<Value> | Promise<Listing<Value>>;
  pick(value: Value): void;
  remove?: (value: Value) => Promise<void>;
}

export function matching<Value>(choices: Choice<Value>[], query: string): Choice<Value>[] {
  return choices.filter(({ label }) => label.toLowerCase().includes(query.toLowerCase()));
}

/** A searchable list in a dialog: of sessions, models, modes or efforts. */
export class Picker<Value> {
  private readonly field: HTMLInputElement;
  private readonly list: Listbox<Value>;
  private readonly note = h("div", { class: "note", role: "status" }, "Loading…");
  private readonly dialog: HTMLDialogElement;
  private searching: Promise<void> = Promise.resolve();

  constructor(private readonly options: PickerOptions<Value>) {
    const { title, atTop } = options;
    const label = `Search ${title.toLowerCase()}`;
    const attributes = { role: "combobox", "aria-expanded": "true", "aria-label": label, placeholder: label };
    this.field = h("input", { type: "text", ...attributes });
    this.list = new Listbox(
      title,
      this.field,
      (choice) => this.pick(choice),
      (row, choice) => this.decorate(row, choice),
    );
    const body = h("div", {}, this.field, this.list.element, this.note);
    this.dialog = h("dialog", { class: atTop ? "picker top" : "picker", "aria-label": title }, body);
    this.dialog.addEventListener("close", () => this.dialog.remove());
    this.dialog.addEventListener("click", (event) => {
      if (event.target === this.dialog) this.dialog.close();
    });
    this.field.addEventListener("input", () => this.search());
    this.field.addEventListener("keydown", (event) => this.keydown(event));
  }

  open(parent: HTMLElement): void {
    parent.querySelector("dialog")?.close();
    parent.append(this.dialog);
    this.dialog.showModal();
    this.search();
  }

  private search(): void {
    const query = this.field.value;
    this.searching = this.searching.then(async () => {
      if (query !== this.field.value) return;
      try {
        const { choices, note } = await this.options.search(query);
        const current = query === "" ? choices.findIndex((choice) => choice.current) : 0;
        this.list.show(choices, Math.max(current, 0));
        this.note.textContent = note ?? (choices.length > 0 ? "" : "Nothing found.");
      } catch (error) {
        this.note.textContent = messageOf(error);
      }
    });
  }

  private keydown(event: KeyboardEvent): void {
    if (isComposing(event)) return;
    if (event.key === "Enter") {
      void this.searching.then(() => this.list.active && this.pick(this.list.active));
    } else if (event.key === "Delete" && event.shiftKey && this.options.remove && this.list.active) {
      this.confirmRemoval(this.list.active);
    } else if (!this.list.move(event)) {
      return;
    }
    event.preventDefault();
  }

  private pick({ value }: Choice<Value>): void {
    if (!this.dialog.open) return;
    this.dialog.close();
    this.options.pick(value);
  }

  private decorate(row: HTMLElement, choice: Choice<Value>): void {
    row.prepend(icon(choice.current ? "check" : "blank"));
    if (choice.current) row.setAttribute("aria-current", "true");
    if (!this.options.remove) return;
    const remove = iconButton("trash", "Delete (Shift+Delete)", () => this.confirmRemoval(choice));
    remove.tabIndex = -1;
    remove.addEventListener("click", (event) => event.preventDefault());
    row.append(remove);
  }

  private confirmRemoval({ label, value }: Choice<Value>): void {
    const done = (message: string): void => {
      this.note.textContent = message;
      this.field.focus();
    };
    const remove = async (): Promise<void> => {
      try {
        await this.options.remove?.(value);
        done("");
        this.search();
      } catch (error) {
        done(messageOf(error));
      }
    };
    const keep = button("Cancel", "secondary", () => done(""));
    const confirm = button("Delete", "primary", () => void remove());
    this.note.replaceChildren(h("span", {}, `Delete “${label}” for good?`), confirm, keep);
    keep.focus();
  }
}

import { Listbox } from "./listbox";
import type { Transport } from "./transport";

/** Offers the server's completions of `/command` and `@mention` at the cursor. */
export class CompletionMenu {
  private readonly list: Listbox<string>;
  /** The text that the list answers, and the end of it that an item replaces. */
  private shown = { text: "", prefix: "" };
  private asked = 0;

  constructor(
    private readonly field: HTMLTextAreaElement,
    private readonly transport: Transport,
  ) {
    this.list = new Listbox("Completions", field, ({ value }) => this.accept(value));
    field.addEventListener("input", () => void this.update());
    field.addEventListener("blur", () => this.close());
  }

  get element(): HTMLElement {
    return this.list.element;
  }

  /** Says whether the key was the menu's. */
  keydown(event: KeyboardEvent): boolean {
    const value = this.list.active?.value;
    if (value === undefined || event.shiftKey) return false;
    if (event.key === "Escape") {
      this.close();
      return true;
    }
    if (event.key !== "Tab" && event.key !== "Enter") return this.list.move(event);
    if (this.shown.text !== this.typed) return event.key === "Tab";
    // Enter on a word that is already complete sends it.
    if (event.key === "Enter" && value.trimEnd() === this.shown.prefix) return false;
    this.accept(value);
    return true;
  }

  close(): void {
    this.asked++;
    this.list.show([]);
  }

  private get typed(): string {
    return this.field.value.slice(0, this.field.selectionStart);
  }

  private async update(): Promise<void> {
    const text = this.typed;
    if (!/^\/.*\S$|^\/$|(?:^|\s)@\S*$/.test(text)) {
      this.close();
      return;
    }
    const asked = ++this.asked;
    const found = await this.transport.request("agent/complete", { text }).catch(() => undefined);
    if (asked !== this.asked) return;
    this.shown = { text, prefix: found?.prefix ?? "" };
    const items = found?.items ?? [];
    this.list.show(items.map((item) => ({ value: item.text, label: item.text, description: item.detail })));
  }

  private accept(value: string): void {
    const end = this.shown.text.length;
    // A folder goes on to list what it holds.
    const text = /[\s/]$/.test(value) ? value : `${value} `;
    this.field.setRangeText(text, end - this.shown.prefix.length, end, "end");
    this.field.dispatchEvent(new Event("input"));
  }
}

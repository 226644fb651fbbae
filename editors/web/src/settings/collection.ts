// The editors of lists and maps: rows of single values, or cards of records.

import { button, h, icon, iconButton, isComposing } from "@margent/chat/dom";
import { announceChange, controlOf, type Edit, type Editor, type Fault, type Spec } from "./editor";
import { textEditor } from "./inputs";
import { emptied } from "./record";
import { isObject, shapeOf, type Json, type Schema } from "./schema";

interface Entry {
  element: HTMLElement;
  editor: Editor;
  /** The editor of its key, in a map. */
  key?: Editor;
  /** A card's heading. */
  title: HTMLElement;
  buttons: Record<"up" | "down" | "remove", HTMLButtonElement>;
}

export interface CollectionOptions {
  /** What one entry is called. */
  noun?: string;
  /** What a card's heading says after the entry's name. */
  describe?: (value: Json | undefined, index: number) => string;
  /** Takes the place of the plain Add button. */
  adder?: (add: (initial: Json) => void) => HTMLElement;
}

export class Collection implements Editor {
  readonly element: HTMLElement;
  private readonly list = h("div", { class: "entries" });
  private readonly adder: HTMLElement;
  private readonly entries: Entry[] = [];
  private readonly ofCards: boolean;

  constructor(
    private readonly spec: Spec,
    private readonly shape: { kind: "list" | "map"; item: Schema },
    private readonly edit: Edit,
    private readonly options: CollectionOptions = {},
  ) {
    this.ofCards = shapeOf(shape.item, undefined).kind === "record";
    this.adder = options.adder?.((initial) => this.add(initial)) ?? this.addButton();
    this.element = h("div", { class: "collection" }, this.list, this.adder);
    for (const [key, value] of Object.entries(spec.initial ?? {}))
      this.entries.push(this.entry(key, value as Json));
    this.list.append(...this.entries.map(({ element }) => element));
    this.element.addEventListener("input", () => this.rename());
    this.rename();
  }

  value(): Json | undefined {
    const { filled } = this;
    if (filled.length === 0) return emptied(this.spec, this.shape.kind === "list" ? [] : {});
    if (this.shape.kind === "list") return filled.map((entry) => entry.editor.value() ?? null);
    return Object.fromEntries(filled.map((entry) => [keyOf(entry), entry.editor.value() ?? ""]));
  }

  parts(): [string | number, Editor][] {
    return this.filled.map((entry, index) => [entry.key ? keyOf(entry) : index, entry.editor]);
  }

  faults(): Fault[] {
    const keys = this.filled.map(keyOf);
    return this.filled.flatMap(({ key: editor }, index) => {
      const key = keys[index] ?? "";
      if (editor && key === "") return [{ editor, message: "This needs a name." }];
      return editor && keys.indexOf(key) < index ? [{ editor, message: "Another entry has this name." }] : [];
    });
  }

  /** A blank row is no entry. */
  private get filled(): Entry[] {
    return this.entries.filter((entry) => entry.editor.value() !== undefined || keyOf(entry) !== "");
  }

  private addButton(): HTMLElement {
    const { noun } = this.options;
    const add = (): void => this.add(this.ofCards ? {} : undefined);
    const element = button(noun ? `Add a ${noun}` : "Add", noun ? "secondary" : "link", add);
    if (!noun) element.ariaLabel = `Add to ${this.spec.label}`;
    return element;
  }

  private add(initial: Json | undefined, at = this.entries.length): void {
    const entry = this.entry("", initial);
    this.list.insertBefore(entry.element, this.entries[at]?.element ?? null);
    this.entries.splice(at, 0, entry);
    entry.element.querySelector("details")?.setAttribute("open", "");
    controlOf(entry.element)?.focus();
    entry.element.querySelector("input")?.select();
    announceChange(this.element);
  }

  private remove(entry: Entry): void {
    const index = this.entries.indexOf(entry);
    this.entries.splice(index, 1);
    entry.element.remove();
    // Not on the next Remove button, where a key held down would empty the list.
    const next = this.entries[index]?.element;
    (next?.querySelector("summary") ?? controlOf(next ?? this.adder))?.focus();
    announceChange(this.element);
  }

  /** Moves the neighbour, since an element that is moved loses the focus. */
  private move(entry: Entry, step: 1 | -1): void {
    const index = this.entries.indexOf(entry);
    const neighbour = this.entries[index + step];
    if (!neighbour) return;
    [this.entries[index], this.entries[index + step]] = [neighbour, entry];
    entry.element[step > 0 ? "before" : "after"](neighbour.element);
    announceChange(this.element);
  }

  private entry(name: string, initial: Json | undefined): Entry {
    const inMap = this.shape.kind === "map";
    const label = inMap ? name : this.spec.label;
    const editor = this.edit({ schema: this.shape.item, initial, label, inRow: true });
    const key = inMap ? textEditor({ schema: {}, initial: name, label: "Name" }) : undefined;
    const buttons = {
      up: iconButton("arrow-up", "", () => this.move(entry, -1)),
      down: iconButton("arrow-down", "", () => this.move(entry, 1)),
      remove: iconButton("trash", "", () => this.remove(entry)),
    };
    const title = h("span", { class: "label" });
    const element = h("div", { class: this.ofCards ? "card" : "entry", role: "group" });
    const entry: Entry = { element, editor, key, title, buttons };
    if (this.ofCards) {
      const keyRow =
        key &&
        h("label", { class: "field" }, h("span", { class: "name" }, "Name"), h("div", {}, key.element));
      const body = h("div", { class: "body" }, keyRow, editor.element);
      const tools = h(
        "div",
        { class: "tools" },
        !inMap && buttons.up,
        !inMap && buttons.down,
        buttons.remove,
      );
      element.append(h("details", {}, h("summary", {}, icon("chevron-right"), title), body), tools);
    } else {
      key?.element.setAttribute("placeholder", "Name");
      if (key) editor.element.setAttribute("placeholder", "Value");
      element.append(...(key ? [key.element] : []), editor.element, buttons.remove);
      editor.element.addEventListener("keydown", (event) => {
        if (event.key !== "Enter" || isComposing(event) || !(event.target instanceof HTMLInputElement))
          return;
        event.preventDefault();
        this.add(undefined, this.entries.indexOf(entry) + 1);
      });
    }
    return entry;
  }

  /** Keeps headings and accessible names in step with what is typed and with the order. */
  private rename(): void {
    const { noun, describe } = this.options;
    this.entries.forEach((entry, index) => {
      const value = entry.editor.value();
      const own = entry.key
        ? keyOf(entry)
        : isObject(value) && typeof value.name === "string"
          ? value.name
          : "";
      const name = this.ofCards ? own || `Unnamed ${noun ?? "entry"}` : `${this.spec.label} ${index + 1}`;
      entry.element.ariaLabel = name;
      if (controlOf(entry.editor.element) === entry.editor.element)
        entry.editor.element.ariaLabel = entry.key ? "Value" : name;
      entry.title.replaceChildren(h("strong", {}, name), " ", describe?.(value, index) ?? "");
      const { up, down, remove } = entry.buttons;
      up.title = up.ariaLabel = `Move ${name} up`;
      down.title = down.ariaLabel = `Move ${name} down`;
      remove.title = remove.ariaLabel = `Remove ${name}`;
      // Not `disabled`, which would drop the focus at the end of the list.
      up.ariaDisabled = String(index === 0);
      down.ariaDisabled = String(index === this.entries.length - 1);
    });
  }
}

function keyOf({ key }: Entry): string {
  const value = key?.value();
  return typeof value === "string" ? value : "";
}

export function byId(id: string): HTMLElement {
  const found = document.getElementById(id);
  if (!found) throw new Error(`The page has no #${id}`);
  return found;
}

export function element<Name extends keyof HTMLElementTagNameMap>(
  name: Name,
  attributes: Record<string, string> = {},
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Name] {
  const made = document.createElement(name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  made.append(...children);
  return made;
}

export function button(style: string, click: () => void, ...children: (Node | string)[]): HTMLElement {
  const made = element("button", { class: style }, ...children);
  made.addEventListener("click", click);
  return made;
}

export function cross(label: string, click: () => void): HTMLElement {
  return Object.assign(button("icon cross", click), { ariaLabel: label, title: label });
}

/** Keeps one element for each key. Keys never change order, so none is moved, which would reload a frame. */
export class Keyed<Item> {
  private readonly shown = new Map<string, HTMLElement>();

  constructor(
    private readonly parent: HTMLElement,
    private readonly key: (item: Item) => string,
    private readonly make: (item: Item) => HTMLElement,
  ) {}

  draw(items: Item[], update?: (shown: HTMLElement, item: Item) => void): void {
    const keys = new Set(items.map(this.key));
    for (const [key, shown] of this.shown) {
      if (keys.has(key)) continue;
      shown.remove();
      this.shown.delete(key);
    }
    let next: HTMLElement | null = null;
    for (const item of items.toReversed()) {
      const shown = this.shown.get(this.key(item)) ?? this.make(item);
      if (!shown.isConnected) this.parent.insertBefore(shown, next);
      this.shown.set(this.key(item), shown);
      update?.(shown, item);
      next = shown;
    }
  }
}

type Child = Node | string | undefined | false;

/** Builds an element. Strings become text nodes, never markup. */
export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Record<string, string> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.filter((child) => child !== undefined && child !== false));
  return element;
}

export function icon(name: string): HTMLElement {
  return h("span", { class: `codicon codicon-${name}`, "aria-hidden": "true" });
}

export function button(label: string, style: string, run: () => void): HTMLButtonElement {
  return onPress(h("button", { type: "button", class: style }, label), run);
}

export function iconButton(name: string, label: string, run: () => void): HTMLButtonElement {
  const attributes = { type: "button", class: "icon-button", title: label, "aria-label": label };
  return onPress(h("button", attributes, icon(name)), run);
}

/** The second click of a double click may land on a button that has just moved there. */
function onPress(element: HTMLButtonElement, run: () => void): HTMLButtonElement {
  element.addEventListener("click", (event) => {
    if (event.detail <= 1) run();
  });
  return element;
}

/** The key belongs to an input method. Safari ends the composition first, and tells only by 229. */
export function isComposing(event: KeyboardEvent): boolean {
  // eslint-disable-next-line @typescript-eslint/no-deprecated
  return event.isComposing || event.keyCode === 229;
}

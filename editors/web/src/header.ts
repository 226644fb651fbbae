import { h, icon } from "@margent/chat/dom";

/** The bar across the top of a page. */
export function header(title: HTMLElement, ...actions: HTMLElement[]): HTMLElement {
  return h("header", {}, title, h("nav", { "aria-label": "Margent" }, ...actions));
}

/** A narrow window keeps only the icon. */
export function action<Tag extends "a" | "button">(
  tag: Tag,
  symbol: string,
  label: string,
): HTMLElementTagNameMap[Tag] {
  const attributes = { class: "action", title: label, "aria-label": label };
  return h(tag, attributes, icon(symbol), h("span", {}, label));
}

/** Takes over a plain click, and leaves "open in a new tab" to the browser. */
export function onPlainClick(link: HTMLAnchorElement, run: () => void): void {
  link.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    run();
  });
}

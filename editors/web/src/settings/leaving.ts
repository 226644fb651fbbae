import { button, h } from "@margent/chat/dom";
import { onPlainClick } from "../header";

export interface Unsaved {
  exists(): boolean;
  /** Says whether everything was saved. */
  save(): Promise<boolean>;
  discard(): void;
}

/** Asks before unsaved changes are lost: by itself for the link, and through the browser for the tab. */
export function guardLeaving(link: HTMLAnchorElement, unsaved: Unsaved): void {
  const leave = (): void => location.assign(link.href);
  const answer = (label: string, style: string, run?: () => void): HTMLElement =>
    button(label, style, () => {
      dialog.close();
      run?.();
    });
  const question = "Save your changes before you leave?";
  const answers = h(
    "div",
    {},
    answer("Keep editing", "secondary"),
    answer("Discard", "secondary", () => {
      unsaved.discard();
      leave();
    }),
    answer("Save", "primary", () => void unsaved.save().then((saved) => saved && leave())),
  );
  const dialog = h("dialog", { class: "leaving", "aria-label": question }, h("p", {}, question), answers);
  document.body.append(dialog);

  onPlainClick(link, () => (unsaved.exists() ? dialog.showModal() : leave()));
  addEventListener("beforeunload", (event) => {
    if (unsaved.exists()) event.preventDefault();
  });
}

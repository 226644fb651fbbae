// Errors, shown at their fields.

import { h } from "@margent/chat/dom";
import { controlOf, newId, walk, type Editor, type Fault } from "./editor";

export function faultsIn(root: Editor): Fault[] {
  const faults = walk(root).flatMap(([, editor]) => editor.faults?.() ?? []);
  // One for each field: what a control says of itself comes last, and is the most exact.
  return [...new Map(faults.map((fault) => [fault.editor, fault])).values()];
}

/** Finds the deepest field whose path starts a message from the server. */
export function locate(root: Editor, message: string): Fault | undefined {
  const starts = (path: string): boolean =>
    message.startsWith(path) && /^[:.[]/.test(message.slice(path.length));
  const [found] = walk(root)
    .filter(([path]) => path !== "" && starts(path))
    .sort(([a], [b]) => b.length - a.length);
  if (!found) return undefined;
  const [path, editor] = found;
  return { editor, message: message.startsWith(`${path}: `) ? message.slice(path.length + 2) : message };
}

/** Shows a fault until its field is edited or the signal fires, and gives the control to go to. */
export function mark({ editor: { element }, message }: Fault, signal: AbortSignal): HTMLElement | null {
  const sentence = message.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase());
  const note = h("p", { class: "fault", id: newId() }, sentence);
  const control = controlOf(element);
  const describedBy = control?.getAttribute("aria-describedby") ?? "";
  control?.setAttribute("aria-describedby", `${note.id} ${describedBy}`);
  if (control === element) {
    element.ariaInvalid = "true";
    (element.closest(".entry") ?? element).after(note);
  } else {
    element.before(note);
  }
  for (let fold = note.closest("details"); fold; fold = fold.parentElement?.closest("details") ?? null)
    fold.open = true;

  const edited = new AbortController();
  const over = AbortSignal.any([signal, edited.signal]);
  element.addEventListener("input", () => edited.abort(), { signal: over });
  over.addEventListener("abort", () => {
    note.remove();
    element.ariaInvalid = null;
    control?.setAttribute("aria-describedby", describedBy);
  });
  return control;
}

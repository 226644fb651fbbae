// The editors of single values.

import { button, h, icon } from "@margent/chat/dom";
import { announceChange, controlOf, type Editor, type Spec } from "./editor";
import type { Json, Option } from "./schema";

const VERBATIM = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };

type Control = HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement;

function leaf(spec: Spec, element: Control, shown: string, parse: (text: string) => Json): Editor {
  element.ariaLabel = spec.label;
  element.value = shown;
  const untouched = element.value;
  const editor: Editor = {
    element,
    value: () =>
      element.value === untouched ? spec.initial : element.value === "" ? undefined : parse(element.value),
    faults: () => (element.validity.valid ? [] : [{ editor, message: element.validationMessage }]),
  };
  return editor;
}

export function textEditor(spec: Spec): Editor {
  const shown = typeof spec.initial === "string" ? spec.initial : "";
  // Only `new-password` keeps a browser from filling in a password that it saved for this host.
  const masked = spec.schema.writeOnly && shown === "" && { type: "password", autocomplete: "new-password" };
  const element = shown.includes("\n") ? h("textarea", VERBATIM) : h("input", { ...VERBATIM, ...masked });
  return leaf(spec, element, shown, (text) => text);
}

export function numberEditor(spec: Spec, step: "1" | "any"): Editor {
  const { initial, schema } = spec;
  const element = h("input", { type: "number", step });
  if (schema.minimum !== undefined) element.min = String(schema.minimum);
  if (schema.maximum !== undefined) element.max = String(schema.maximum);
  if (typeof schema.default === "number") element.placeholder = String(schema.default);
  return leaf(spec, element, typeof initial === "number" ? String(initial) : "", Number);
}

export function choiceEditor(spec: Spec, options: Option[]): Editor {
  const usual = options.find(({ value }) => value === spec.schema.default);
  const element = h(
    "select",
    {},
    h("option", { value: "" }, usual ? `Not set (${usual.label})` : "Not set"),
    ...options.map(({ value, label }) => h("option", { value: JSON.stringify(value) }, label)),
  );
  const shown = (spec.initial ?? null) === null ? "" : JSON.stringify(spec.initial);
  return leaf(spec, element, shown, (text) => JSON.parse(text) as Json);
}

export function jsonEditor(spec: Spec): Editor {
  const element = h("textarea", { ...VERBATIM, class: "json", rows: "1", placeholder: "JSON" });
  const parse = (text: string): Json => {
    element.setCustomValidity("");
    try {
      return JSON.parse(text) as Json;
    } catch {
      if (text !== "") element.setCustomValidity("This is not valid JSON.");
      return text;
    }
  };
  element.addEventListener("input", () => parse(element.value));
  return leaf(spec, element, spec.initial === undefined ? "" : JSON.stringify(spec.initial, null, 2), parse);
}

/** A value that stays on the server. Until something is typed in its place, it is kept. */
export function secretEditor(spec: Spec): Editor {
  const element = h("div", { class: "secret" });
  const fresh = textEditor({ ...spec, schema: { writeOnly: true }, initial: undefined });
  let state: "stored" | "replaced" | "removed" = "stored";

  const offer = (label: string, next: typeof state): HTMLElement => {
    const element = button(label, "secondary", () => change(next));
    element.ariaLabel = `${label} ${spec.label}`;
    return element;
  };
  const draw = (): void => {
    const word = (symbol: string, text: string): HTMLElement => h("span", {}, icon(symbol), text);
    const parts = {
      stored: [
        word("lock", "Stored"),
        offer("Replace", "replaced"),
        ...(spec.inRow ? [] : [offer("Remove", "removed")]),
      ],
      replaced: [fresh.element, offer("Keep", "stored")],
      removed: [word("trash", "Removed when you save"), offer("Keep", "stored")],
    };
    element.replaceChildren(...parts[state]);
  };
  const change = (next: typeof state): void => {
    state = next;
    draw();
    controlOf(element)?.focus();
    announceChange(element);
  };
  draw();
  return {
    element,
    value: () =>
      ({ stored: spec.initial, replaced: fresh.value() ?? spec.initial, removed: undefined })[state],
  };
}

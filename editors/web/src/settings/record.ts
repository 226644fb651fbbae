// The editor of an object whose keys the schema names.

import { h, icon, iconButton } from "@margent/chat/dom";
import { announceChange, controlOf, help, newId, type Edit, type Editor, type Spec } from "./editor";
import { isNullable, isObject, labelOf, type Json, type Schema } from "./schema";

/** A long record shows this many fields, and those that are set. The rest fold away. */
const SHOWN_FIELDS = 7;

export interface Field {
  key: string;
  editor: Editor;
  /** The editor with its label and help. */
  row: HTMLElement;
}

/** Places the fields' rows, in an element that holds no others. */
export type Layout = (fields: Field[]) => HTMLElement;

export function recordEditor(spec: Spec, schema: Schema, edit: Edit, layout: Layout = foldRest): Editor {
  const initial = new Map(Object.entries(isObject(spec.initial) ? spec.initial : {}));
  const known = new Map(Object.entries(schema.properties ?? {}));
  const fields = [
    ...[...known].map(([key, schema]) =>
      knownField(key, { schema, initial: initial.get(key), label: labelOf(key) }, edit),
    ),
    ...[...initial].filter(([key]) => !known.has(key)).map(([key, value]) => unknownField(key, value)),
  ];
  // The file's keys first, in its order, so that an untouched record compares equal.
  const keys = [...new Set([...initial.keys(), ...known.keys()])];

  const value = (): Json | undefined => {
    const entries = keys.flatMap((key) => {
      const value = fields.find((field) => field.key === key)?.editor.value();
      return value === undefined ? [] : [[key, value] as const];
    });
    return entries.length > 0 ? Object.fromEntries(entries) : emptied(spec, {});
  };
  const missing = ({ key, editor }: Field): boolean =>
    !!schema.required?.includes(key) && (editor.value() ?? "") === "";
  return {
    element: layout(fields),
    value,
    parts: () => fields.map(({ key, editor }) => [key, editor]),
    faults: () =>
      isObject(value())
        ? fields.filter(missing).map(({ editor }) => ({ editor, message: "This is required." }))
        : [],
  };
}

/** The value of a record, list or map with nothing in it. It adds no key, and unsets one that may be null. */
export function emptied({ schema, initial }: Spec, empty: Json): Json | undefined {
  if (typeof initial !== "object" || initial === null || Object.keys(initial).length === 0) return initial;
  return isNullable(schema) ? undefined : empty;
}

export function fold(label: string, ...children: HTMLElement[]): HTMLDetailsElement {
  return h("details", { class: "fold" }, h("summary", {}, icon("chevron-right"), label), ...children);
}

export function rows(fields: Field[]): HTMLElement {
  return h("div", { class: "fields" }, ...fields.map(({ row }) => row));
}

function foldRest(fields: Field[]): HTMLElement {
  const rest = fields.slice(SHOWN_FIELDS).filter(({ editor }) => (editor.value() ?? null) === null);
  const element = rows(fields.filter((field) => !rest.includes(field)));
  if (rest.length > 0) element.append(fold("More options", rows(rest)));
  return element;
}

function knownField(key: string, spec: Spec, edit: Edit): Field {
  const editor = edit(spec);
  return { key, editor, row: labelled(spec.label, editor.element, spec.schema.description) };
}

/** Kept as it is unless the user removes it: it may be a newer Margent's, or a slip of the pen. */
function unknownField(key: string, initial: Json): Field {
  let value: Json | undefined = initial;
  const remove = iconButton("trash", `Remove ${key}`, () => {
    value = undefined;
    announceChange(row);
    row.hidden = true;
    if (row.parentElement) controlOf(row.parentElement)?.focus();
  });
  const element = h(
    "div",
    { class: "unknown" },
    h("span", {}, "Not one of Margent's settings. It is kept."),
    remove,
  );
  const row = labelled(key, element);
  return { key, editor: { element, value: () => value }, row };
}

function labelled(label: string, element: HTMLElement, description?: string): HTMLElement {
  const note = description === undefined ? undefined : help(description);
  if (controlOf(element) === element) {
    element.id = newId();
    if (note) element.setAttribute("aria-describedby", note.id);
    return h("div", { class: "field" }, h("label", { for: element.id }, label), h("div", {}, element, note));
  }
  const nested = element.matches(".fields");
  const row = h("div", { class: nested ? "field nested" : "field", role: "group", "aria-label": label });
  if (note) row.setAttribute("aria-describedby", note.id);
  row.append(
    h("span", { class: "name" }, label),
    nested ? h("div", {}, note, element) : h("div", {}, element, note),
  );
  return row;
}

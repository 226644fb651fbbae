// A form is a tree of editors, one for each value in the file.

import { h } from "@margent/chat/dom";
import type { Json, Schema } from "./schema";

export interface Spec {
  schema: Schema;
  /** What the file holds. An editor that the user left alone gives this back exactly. */
  initial: Json | undefined;
  label: string;
  /** It is in a row that has its own Remove button. */
  inRow?: boolean;
}

export interface Editor {
  readonly element: HTMLElement;
  /** Undefined leaves the key out. */
  value(): Json | undefined;
  /** The editors inside, by key or index. */
  parts?(): [string | number, Editor][];
  /** What is wrong that the server could not be told or could not place. */
  faults?(): Fault[];
}

export interface Fault {
  editor: Editor;
  message: string;
}

export type Edit = (spec: Spec) => Editor;

/** Every editor with its path, as the server spells paths: `models[0].provider`. */
export function walk(editor: Editor, path = ""): [string, Editor][] {
  const inside = (editor.parts?.() ?? []).flatMap(([key, part]) =>
    walk(part, typeof key === "number" ? `${path}[${key}]` : path === "" ? key : `${path}.${key}`),
  );
  return [[path, editor], ...inside];
}

export function partOf(editor: Editor, key: string): Editor | undefined {
  return editor.parts?.().find(([name]) => name === key)?.[1];
}

const CONTROLS = "input, select, textarea, button";

export function controlOf(element: HTMLElement): HTMLElement | null {
  return element.matches(CONTROLS) ? element : element.querySelector(CONTROLS);
}

/** Tells the page of a change that was made with a button. */
export function announceChange(element: HTMLElement): void {
  element.dispatchEvent(new Event("input", { bubbles: true }));
}

let lastId = 0;
export const newId = (): string => `field-${++lastId}`;

/** A description from the schema, with its `code` spans. */
export function help(description: string): HTMLElement {
  const parts = description.split("`").map((part, index) => (index % 2 === 1 ? h("code", {}, part) : part));
  return h("p", { class: "help", id: newId() }, ...parts);
}

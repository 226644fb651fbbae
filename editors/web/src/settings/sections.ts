// How each file's top level is laid out. Everything below it comes from the schema.

import { h } from "@margent/chat/dom";
import type { PresetInfo } from "@margent/chat/protocol";
import { Collection } from "./collection";
import { help, newId, type Editor, type Spec } from "./editor";
import { edit } from "./form";
import { modelsEditor } from "./models";
import { fold, recordEditor, rows, type Field } from "./record";
import { isObject, labelOf, shapeOf, type Json } from "./schema";

export interface Form {
  editor: Editor;
  /** What goes at the foot of the page, below every file's sections. */
  folded?: HTMLElement;
}

export function configForm(spec: Spec, presets: PresetInfo[]): Form {
  const models = spec.schema.properties?.models;
  const editPart = (part: Spec): Editor =>
    part.schema === models ? modelsEditor(part, presets) : edit(part);
  return sectioned(spec, ["models", "permissions"], "Other settings", editPart);
}

export function mcpForm(spec: Spec): Form {
  return sectioned(spec, ["mcpServers"], "Other MCP settings", (part) => {
    const shape = shapeOf(part.schema, part.initial);
    if (shape.kind !== "map") return edit(part);
    return new Collection(part, shape, edit, { noun: "server", describe: describeServer });
  });
}

function describeServer(server: Json | undefined): string {
  if (!isObject(server)) return "";
  const words = [server.url, server.command, server.args].flat().filter((word) => typeof word === "string");
  return [server.disabled === true && "disabled", words.join(" ")].filter(Boolean).join(" · ");
}

function sectioned(spec: Spec, keys: string[], restLabel: string, editPart: (part: Spec) => Editor): Form {
  const section = ({ key, editor }: Field): HTMLElement => {
    const heading = h("h2", { id: newId() }, labelOf(key));
    const description = spec.schema.properties?.[key]?.description;
    return h(
      "section",
      { "aria-labelledby": heading.id },
      heading,
      !!description && help(description),
      editor.element,
    );
  };
  let folded: HTMLElement | undefined;
  const editor = recordEditor(spec, spec.schema, editPart, (fields) => {
    const rest = fields.filter(({ key }) => !keys.includes(key));
    if (rest.length > 0) folded = fold(restLabel, rows(rest));
    return h("div", {}, ...fields.filter(({ key }) => keys.includes(key)).map(section));
  });
  return { editor, folded };
}

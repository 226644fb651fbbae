import { Collection } from "./collection";
import type { Editor, Spec } from "./editor";
import { choiceEditor, jsonEditor, numberEditor, secretEditor, textEditor } from "./inputs";
import { recordEditor } from "./record";
import { isHidden, shapeOf } from "./schema";

/** The editor that a schema calls for. */
export function edit(spec: Spec): Editor {
  if (isHidden(spec.initial)) return secretEditor(spec);
  const shape = shapeOf(spec.schema, spec.initial);
  switch (shape.kind) {
    case "text":
      return textEditor(spec);
    case "integer":
      return numberEditor(spec, "1");
    case "number":
      return numberEditor(spec, "any");
    case "choice":
      return choiceEditor(spec, shape.options);
    case "json":
      return jsonEditor(spec);
    case "list":
    case "map":
      return new Collection(spec, shape, edit);
    case "record":
      return recordEditor(spec, shape.schema, edit);
  }
}

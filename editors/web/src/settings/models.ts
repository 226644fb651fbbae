// What the list of models has beyond its schema: the presets.

import { button, h } from "@margent/chat/dom";
import type { PresetInfo } from "@margent/chat/protocol";
import { Collection } from "./collection";
import { newId, partOf, type Editor, type Spec } from "./editor";
import { edit } from "./form";
import { isObject, shapeOf, type Json } from "./schema";

export function modelsEditor(spec: Spec, presets: PresetInfo[]): Editor {
  const shape = shapeOf(spec.schema, spec.initial);
  if (shape.kind !== "list") return edit(spec);
  const options = presets.map(({ name, label }) => h("option", { value: name }, label));
  const providers = h("datalist", { id: newId() }, ...options);
  const models = new Collection(spec, shape, (item) => withPresets(edit(item), presets, providers), {
    noun: "model",
    describe: (model, index) =>
      [isObject(model) && model.provider, index === 0 && "the default"]
        .filter((part) => typeof part === "string")
        .join(" · "),
    adder: (add) => presetAdder(presets, add),
  });
  models.element.append(providers);
  return models;
}

/** Offers the providers' names, and shows in empty fields what the chosen one uses. */
function withPresets(model: Editor, presets: PresetInfo[], providers: HTMLElement): Editor {
  const provider = partOf(model, "provider");
  const baseUrl = partOf(model, "base_url");
  const hint = (): void => {
    const preset = presets.find(({ name }) => name === provider?.value());
    baseUrl?.element.setAttribute("placeholder", preset?.baseUrl ?? "");
    const variable = baseUrl?.value() ? undefined : preset?.keyVariable;
    partOf(model, "api_key_env")?.element.setAttribute("placeholder", variable ?? "");
  };
  provider?.element.setAttribute("list", providers.id);
  model.element.addEventListener("input", hint);
  hint();
  return model;
}

function presetAdder(presets: PresetInfo[], add: (model: Json) => void): HTMLElement {
  const options = presets.map(({ name, label }) => h("option", { value: name }, label));
  const select = h("select", { "aria-label": "Provider of the model to add" }, ...options);
  const addChosen = (): void => {
    add({ name: presets[select.selectedIndex]?.defaultModel ?? "", provider: select.value });
  };
  return h("div", { class: "adder" }, select, button("Add a model", "secondary", addChosen));
}

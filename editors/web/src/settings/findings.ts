import type { ServerInfo } from "@margent/chat/protocol";
import type { Banner } from "@margent/chat/transport";
import { isObject, type Json } from "./schema";

/** What the user should know about the saved settings and cannot see in the form. */
export function findings({ checks, model }: ServerInfo, config: Json | undefined): Banner[] {
  const first = isObject(config) && Array.isArray(config.models) ? config.models[0] : undefined;
  const note = (message: string): Banner => ({ level: "info", message, actions: [] });
  const found: Banner[] = checks
    .filter(({ level }) => level !== "info")
    .map((check) =>
      check.name === "model" && first === undefined
        ? note("Add a model below to begin.")
        : { ...check, actions: [] },
    );
  const listed = isObject(first) ? first.name : "";
  if (model !== undefined && typeof listed === "string" && model !== listed)
    found.push(
      note(`The default model is now ${model}, set by the environment or the workspace's own settings.`),
    );
  return found;
}

// The settings page: forms for the user's config.yaml and mcp.json, made from their schemas.

import { h } from "@margent/chat/dom";
import { addressOf, sessionInAddress } from "../address";
import { action, header } from "../header";
import { guardLeaving } from "./leaving";
import { SettingsPage } from "./page";

const chat = action("a", "comment-discussion", "Chat");
chat.href = addressOf("/", sessionInAddress());
document.body.append(header(h("h1", {}, "Margent settings"), chat));

const page = new SettingsPage(document.body);
guardLeaving(chat, { exists: () => page.changed, save: () => page.save(), discard: () => page.discard() });
addEventListener("keydown", (event) => {
  if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  void page.save();
});

// The chat page: the shared view, over a WebSocket.

import { Chat } from "@margent/chat/chat";
import { addressOf } from "../address";
import { Connection } from "../connection";
import { action, header, onPlainClick } from "../header";
import { recall, remember } from "./memory";
import { Titles } from "./titles";

const state = recall();
const connection = new Connection((banner) => chat.showBanner(banner));
const titles = new Titles(connection, state);
const newSession = action("a", "add", "New session");
const sessions = action("button", "history", "Sessions");
const settings = action("a", "settings-gear", "Settings");
document.body.prepend(header(titles.heading, newSession, sessions, settings));

const chat: Chat = new Chat(document.body, connection, {
  state,
  remember(change) {
    Object.assign(state, change);
    remember(change);
    settings.href = addressOf("/settings", state.sessionId);
    if ("stored" in change) titles.show();
  },
  showActivity: (activity) => titles.show(activity),
  copy: (text) => void navigator.clipboard.writeText(text),
  close() {
    // A browser lets a page close only some tabs.
    window.close();
    const actions = [{ label: "Dismiss", run: () => chat.showBanner(undefined) }];
    chat.showBanner({ level: "info", message: "You can close this tab. The session is kept.", actions });
  },
  setUpActions: [
    { label: "Set up a model", run: () => settings.click() },
    { label: "Try the demo", run: () => chat.prompt("/model fake") },
  ],
});

settings.href = addressOf("/settings", state.sessionId);
newSession.href = addressOf("/");
onPlainClick(newSession, () => {
  chat.newSession();
  chat.focus();
});
sessions.ariaHasPopup = "dialog";
sessions.addEventListener("click", () => chat.showSessions());
addEventListener("focus", () => {
  if (document.activeElement === document.body) chat.focus();
});
chat.focus();

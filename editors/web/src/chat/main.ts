// The chat page: the shared view, over a WebSocket.

import { Chat } from "@margent/chat/chat";
import { h } from "@margent/chat/dom";
import { addressOf } from "../address";
import { Connection } from "../connection";
import { action, header, onPlainClick } from "../header";
import { recall, remember } from "./memory";

const project = h("h1", { class: "label" }, "Margent");
const newSession = action("a", "add", "New session");
const sessions = action("button", "history", "Sessions");
const settings = action("a", "settings-gear", "Settings");
document.body.prepend(header(project, newSession, sessions, settings));

const state = recall();
let name = "Margent";
let activity = { waiting: 0, busy: false };

/** Keeps the title and the links current, and tells a frame's owner, which cannot see either. */
function showState(): void {
  const { waiting, busy } = activity;
  document.title = (waiting > 0 ? "● Needs your answer · " : busy ? "Working · " : "") + name;
  settings.href = addressOf("/settings", state.sessionId);
  const session = (state.stored && state.sessionId) || null;
  if (parent !== window) parent.postMessage({ margent: { session, waiting } }, "*");
}

const connection = new Connection((banner) => chat.showBanner(banner));
const chat: Chat = new Chat(document.body, connection, {
  state,
  remember(change) {
    Object.assign(state, change);
    remember(change);
    if ("stored" in change) showState();
  },
  showActivity(next) {
    activity = next;
    showState();
  },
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

async function showProject(): Promise<void> {
  const { workspace } = await connection.request("agent/info", {});
  project.textContent = workspace.split(/[\\/]/).findLast((part) => part !== "") ?? workspace;
  project.title = workspace;
  name = `${project.textContent} · Margent`;
  showState();
}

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
showState();
// If this fails, the banner says why.
const askProject = (): void => void showProject().catch(() => undefined);
connection.onReconnect(askProject);
askProject();
chat.focus();

// The window's own page. It draws each view that the Rust side sends, and keeps no state of its own.

import { listen } from "@tauri-apps/api/event";
import { byId, cross, element, Keyed } from "./dom";
import { drawPanels, focusPanel } from "./panels";
import { drawTabs, revealActiveTab } from "./tab-bar";
import { act, type Question, type View } from "./view";

const dialog = byId("question") as HTMLDialogElement;
const notices = new Keyed<string>(byId("notices"), String, (notice) =>
  element(
    "p",
    {},
    element("span", {}, notice),
    cross("Dismiss", () => act({ type: "dismiss", notice })),
  ),
);
let showing = "";

function ask(question: Question | null): void {
  if (!question) return dialog.close();
  const busy = new Intl.ListFormat("en").format(question.busy);
  const quitting = question.tab === null;
  const turns = question.busy.length === 1 ? "A turn is" : "Turns are";
  byId("question-title").textContent = quitting ? "Quit Margent?" : `Close ${busy}?`;
  byId("question-text").textContent = `${turns} running in ${busy}, and will stop. Sessions are kept.`;
  byId("yes").textContent = quitting ? "Stop and quit" : "Stop and close";
  if (!dialog.open) dialog.showModal();
}

function draw(view: View): void {
  drawTabs(view);
  drawPanels(view);
  notices.draw(view.notices);
  ask(view.question);
  const active = view.tabs.find((tab) => tab.id === view.active);
  const now = JSON.stringify([active?.id, active?.phase, dialog.open]);
  if (now !== showing) revealActiveTab();
  if (!dialog.open && (now !== showing || document.activeElement?.matches("body, main"))) focusPanel();
  showing = now;
}

byId("yes").addEventListener("click", () => act({ type: "answer", yes: true }));
byId("no").addEventListener("click", () => act({ type: "answer", yes: false }));
dialog.addEventListener("cancel", () => act({ type: "answer", yes: false }));

void listen<View>("view", (event) => draw(event.payload)).then(() => act({ type: "draw" }));

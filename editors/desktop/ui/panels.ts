// What stands under the tab bar: a project's chat, the reason that it has none, or the start page.

import { button, byId, cross, element, Keyed } from "./dom";
import { act, type Folder, type Tab, type View } from "./view";

const start = byId("start");
const panels = new Keyed<Tab>(byId("panels"), (tab) => `${tab.id} ${tab.phase}`, panel);
let recentDrawn = "";

function panel(tab: Tab): HTMLElement {
  return element("section", { id: `panel-${tab.id}`, role: "tabpanel" }, content(tab));
}

function content(tab: Tab): HTMLElement {
  switch (tab.phase) {
    case "starting":
      return element("p", { class: "starting", role: "status" }, "Starting…");
    case "ready": {
      const frame = element("iframe", {
        // Without top navigation, so that a project's page cannot take the window's place.
        sandbox: "allow-scripts allow-same-origin allow-forms allow-modals allow-popups",
        allow: "clipboard-write",
        title: `Chat for ${tab.folder.name}`,
        src: tab.session ? `${tab.url}&session=${encodeURIComponent(tab.session)}` : tab.url,
        "data-tab": String(tab.id),
      });
      frame.addEventListener("load", () => {
        if (document.activeElement !== frame) return;
        // WebKit lets a new page focus its input only during a gesture, and a view from Rust counts as one.
        start.parentElement?.focus();
        act({ type: "draw" });
      });
      return frame;
    }
    case "failed":
      return element(
        "div",
        { class: "page failed", role: "alert" },
        element("h1", {}, `${tab.folder.name} is not running`),
        element("p", { class: "place" }, tab.folder.place),
        element("p", {}, tab.reason),
        tab.log && element("pre", { tabindex: "0", "aria-label": "The server's output" }, tab.log),
        element(
          "div",
          { class: "buttons" },
          button("primary", () => act({ type: "restart", tab: tab.id }), "Restart"),
          button("", () => act({ type: "close", tab: tab.id }), "Close project"),
        ),
      );
  }
}

function recent({ path, name, place }: Folder): HTMLElement {
  return element(
    "li",
    { title: path },
    button(
      "project",
      () => act({ type: "open", path }),
      element("span", { class: "name" }, name),
      element("span", { class: "place" }, place),
    ),
    cross(`Remove ${name} from the list`, () => act({ type: "forget", path })),
  );
}

export function drawPanels(view: View): void {
  panels.draw(view.tabs, (shown, tab) => {
    shown.ariaLabel = tab.folder.name;
    shown.inert = tab.id !== view.active;
  });
  start.inert = view.active !== null;
  if (recentDrawn !== JSON.stringify(view.recent)) {
    recentDrawn = JSON.stringify(view.recent);
    byId("recent-title").hidden = view.recent.length === 0;
    byId("recent").replaceChildren(...view.recent.map(recent));
  }
}

export function focusPanel(): void {
  const target = document.querySelector<HTMLElement>("section:not([inert]) :is(iframe, .primary)");
  target?.focus();
  if (target instanceof HTMLIFrameElement) target.contentWindow?.focus();
}

// All that a project's page can tell the app: which session it shows, and whether that has a question open.
window.addEventListener("message", (event: MessageEvent<{ margent?: Record<string, unknown> } | null>) => {
  const frame = [...document.querySelectorAll("iframe")].find(
    (frame) => frame.contentWindow === event.source,
  );
  const note = event.data?.margent;
  if (!frame || !note) return;
  const session = typeof note.session === "string" ? note.session : null;
  act({ type: "note", tab: Number(frame.dataset.tab), session, waiting: Boolean(note.waiting) });
});

byId("pick").addEventListener("click", () => act({ type: "pick" }));

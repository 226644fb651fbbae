import { byId, cross, element, Keyed } from "./dom";
import { act, type Tab, type View } from "./view";

const STATES = {
  starting: "starting",
  failed: "stopped",
  running: "in a turn",
  waiting: "needs your answer",
  finished: "turn finished",
  idle: "",
};

const list = byId("tabs");
const add = byId("add");
const tabs = new Keyed<Tab>(list, (tab) => `${tab.id} ${tab.folder.name} ${tab.folder.path}`, make);

function make({ id, folder }: Tab): HTMLElement {
  const close = () => act({ type: "close", tab: id });
  const tab = element(
    "button",
    { role: "tab", "aria-controls": `panel-${id}` },
    element("span", { class: "mark" }),
    element("span", { class: "name" }, folder.name),
  );
  tab.addEventListener("click", () => act({ type: "select", tab: id }));
  tab.addEventListener("keydown", (event) => {
    if (event.key === "Delete" && !event.repeat) close();
  });
  const closer = Object.assign(cross(`Close ${folder.name}`, close), { tabIndex: -1 });
  const whole = element("div", { class: "tab", role: "presentation" }, tab, closer);
  whole.addEventListener("auxclick", (event) => {
    if (event.button === 1) close();
  });
  return whole;
}

export function drawTabs(view: View): void {
  tabs.draw(view.tabs, (whole, tab) => {
    const control = whole.firstElementChild as HTMLElement;
    const state = tab.phase !== "ready" ? tab.phase : tab.waiting ? "waiting" : tab.activity;
    const described = (name: string) => (STATES[state] ? `${name}, ${STATES[state]}` : name);
    whole.dataset.state = state;
    control.ariaLabel = described(tab.folder.name);
    control.title = described(tab.folder.place);
    control.ariaSelected = String(tab.id === view.active);
    control.tabIndex = tab.id === (view.active ?? view.tabs[0]?.id) ? 0 : -1;
  });
  add.ariaPressed = String(view.active === null);
}

export function revealActiveTab(): void {
  list.querySelector("[aria-selected=true]")?.parentElement?.scrollIntoView({ inline: "nearest" });
}

add.addEventListener("click", () => act({ type: "select", tab: null }));
window.addEventListener("resize", revealActiveTab);

// The arrows move the focus, and Enter or Space shows that project.
list.addEventListener("keydown", (event) => {
  const all = [...list.querySelectorAll<HTMLElement>("[role=tab]")];
  const at = all.findIndex((tab) => tab === event.target);
  const to = { ArrowLeft: at - 1, ArrowRight: (at + 1) % all.length, Home: 0, End: -1 }[event.key];
  if (to === undefined) return;
  event.preventDefault();
  all.at(to)?.focus();
});
list.addEventListener("wheel", (event) => list.scrollBy(event.deltaY, 0), { passive: true });

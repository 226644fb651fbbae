import { button, h, icon } from "./dom";
import type { Banner, HostAction } from "./transport";

/** What an empty session shows. `setUp` is given while no model is configured. */
export function drawWelcome(setUp?: HostAction[]): Node[] {
  const text = setUp
    ? "Choose a model to begin, or look around with the offline demo."
    : "Margent sees what you see and changes only what you accept.";
  const actions = (setUp ?? []).map(({ label, run }, index) =>
    button(label, index === 0 ? "primary" : "secondary", run),
  );
  return [icon("comment-discussion"), h("h2", {}, "Margent"), h("p", {}, text), ...actions];
}

export function drawBanner({ level, message, actions }: Banner): HTMLElement {
  const links = actions.map(({ label, run }) => button(label, "link", run));
  const body = h("div", {}, h("div", { class: "message" }, message), ...links);
  return h("div", { class: `notice ${level}` }, icon(level), body);
}

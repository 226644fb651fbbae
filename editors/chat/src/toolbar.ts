import { MODES } from "./choices";
import { button, h, icon, iconButton } from "./dom";
import type { Status } from "./protocol";

export interface ToolbarActions {
  pickMode: () => void;
  pickModel: () => void;
  pickEffort: () => void;
  stop: () => void;
  send: () => void;
}

/** The row of buttons in the input box, and the line of activity and usage below it. */
export class Toolbar {
  readonly element: HTMLElement;
  private readonly activity = h("span", { class: "activity" }, "Starting…");
  private readonly usage = h("span", { class: "usage" });
  readonly statusLine = h("div", { class: "status-line" }, this.activity, this.usage);
  private readonly mode: HTMLButtonElement;
  private readonly model: HTMLButtonElement;
  private readonly effort: HTMLButtonElement;
  private readonly stop: HTMLButtonElement;

  constructor(actions: ToolbarActions) {
    this.mode = button("", "setting mode", actions.pickMode);
    this.model = button("", "setting model", actions.pickModel);
    this.effort = button("", "setting effort", actions.pickEffort);
    this.stop = iconButton("stop-circle", "Stop", actions.stop);
    this.mode.hidden = this.model.hidden = this.effort.hidden = this.stop.hidden = true;
    const send = iconButton("send", "Send", actions.send);
    const end = h("span", { class: "end" }, this.stop, send);
    this.element = h("div", { class: "toolbar" }, this.mode, this.model, this.effort, end);
  }

  show({ mode, model, effort, activity, usageSummary }: Status): void {
    this.mode.dataset.mode = mode;
    label(this.mode, "Mode", MODES[mode].label, MODES[mode].icon);
    label(this.model, "Model", model ?? "No model");
    label(this.effort, "Reasoning effort", effort ?? "default", "lightbulb");
    this.usage.textContent = this.usage.title = usageSummary;
    this.showActivity(activity);
  }

  showActivity(activity?: string): void {
    this.stop.hidden = activity === undefined;
    if (this.activity.textContent === (activity ?? "")) return;
    const spinner = icon("loading codicon-modifier-spin");
    this.activity.replaceChildren(...(activity === undefined ? [] : [spinner, activity]));
  }
}

function label(setting: HTMLButtonElement, name: string, value: string, symbol?: string): void {
  const title = `${name}: ${value}`;
  if (setting.title === title) return;
  setting.hidden = false;
  setting.title = title;
  setting.setAttribute("aria-label", title);
  setting.setAttribute("aria-haspopup", "dialog");
  setting.replaceChildren(...(symbol === undefined ? [] : [icon(symbol)]));
  if (value !== "default") setting.append(h("span", { class: "label" }, value));
  setting.append(icon("chevron-down"));
}

import { briefly, counted, OP_ICONS, whatIsLeft } from "./counts";
import { button, h, icon, iconButton } from "./dom";
import type { Change } from "./protocol";

export interface ListedChange {
  id: string;
  change: Change;
  warning?: string;
}

export interface ChangeListActions {
  open(id: string): void;
  move(step: 1 | -1): void;
  decideAll(ids: string[], accept: boolean): void;
}

/** The files that wait for review, shown while there are several. */
export class ChangeList {
  private readonly count = h("span", { class: "label" });
  private readonly rows = h("div", { class: "rows" });
  private readonly accept = button("", "secondary", () => this.actions.decideAll(this.ids, true));
  private readonly reject = button("", "secondary", () => this.actions.decideAll(this.ids, false));
  readonly element = h(
    "section",
    { class: "change-list", role: "group", "aria-label": "Changes", hidden: "" },
    h(
      "div",
      { class: "heading" },
      this.count,
      iconButton("arrow-up", "Previous file", () => this.actions.move(-1)),
      iconButton("arrow-down", "Next file", () => this.actions.move(1)),
    ),
    this.rows,
    h("div", { class: "answers" }, this.accept, this.reject),
  );
  /** Those on show, which are all that a click can mean. */
  private ids: string[] = [];

  constructor(private readonly actions: ChangeListActions) {
    this.rows.addEventListener("keydown", (event) => {
      if (event.key !== "ArrowDown" && event.key !== "ArrowUp") return;
      event.preventDefault();
      actions.move(event.key === "ArrowDown" ? 1 : -1);
    });
  }

  show(changes: ListedChange[], currentId?: string): void {
    const focused = this.rows.contains(document.activeElement) && document.hasFocus();
    this.ids = changes.map(({ id }) => id);
    this.element.hidden = changes.length < 2;
    this.count.textContent = whatIsLeft(changes.map(({ change }) => change));
    this.accept.textContent = `Accept ${counted(changes.length, "file")}`;
    this.reject.textContent = `Reject ${counted(changes.length, "file")}`;
    this.rows.replaceChildren(...changes.map((listed) => this.row(listed, listed.id === currentId)));
    const current = this.rows.querySelector<HTMLElement>("[aria-current=true]");
    current?.scrollIntoView({ block: "nearest" });
    if (focused) current?.focus();
  }

  private row({ id, change, warning }: ListedChange, current: boolean): HTMLElement {
    const row = button("", "row", () => this.actions.open(id));
    const nameAt = change.path.lastIndexOf("/") + 1;
    row.title = [change.path, briefly(change), warning].filter(Boolean).join("\n");
    row.ariaCurrent = String(current);
    row.tabIndex = current ? 0 : -1;
    row.append(
      icon(warning === undefined ? OP_ICONS[change.op] : "warning"),
      h("span", { class: "label" }, change.path.slice(nameAt)),
      h("span", { class: "label folder" }, change.path.slice(0, Math.max(nameAt - 1, 0))),
      h("span", { class: "label state" }, change.op === "move" ? "moved" : briefly(change)),
    );
    return row;
  }
}

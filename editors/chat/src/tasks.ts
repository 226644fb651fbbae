import { h, icon } from "./dom";
import type { Task, TaskStatus } from "./protocol";

const ICONS: Record<TaskStatus, string> = {
  pending: "circle-large",
  active: "record",
  done: "pass-filled",
};

/** The model's task list, shown while any task is not done. Folded, it still names the active one. */
export class Tasks {
  private readonly count = h("span", { class: "count" });
  private readonly active = h("span", { class: "label" });
  private readonly list = h("ul", { "aria-label": "Tasks" });
  readonly element = h(
    "details",
    { class: "step tasks", open: "", hidden: "" },
    h("summary", {}, icon("checklist"), this.count, this.active, icon("chevron-right")),
    this.list,
  );
  private drawn = "";

  show(tasks: Task[]): void {
    if (this.drawn === JSON.stringify(tasks)) return;
    this.drawn = JSON.stringify(tasks);
    const done = tasks.filter(({ status }) => status === "done").length;
    this.element.hidden = done === tasks.length;
    this.count.textContent = `${done} of ${tasks.length} done`;
    this.active.textContent = tasks.find(({ status }) => status === "active")?.text ?? "";
    this.list.replaceChildren(
      ...tasks.map(({ text, status }) =>
        h("li", { class: status, "aria-label": `${text} (${status})` }, icon(ICONS[status]), text),
      ),
    );
    this.list.querySelector(".active")?.scrollIntoView({ block: "nearest" });
  }
}

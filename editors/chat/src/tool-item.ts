import { drawDiff } from "./diff";
import { h, icon } from "./dom";
import { fileLink } from "./markdown";
import type { AgentEvent, ToolResult, ToolStatus } from "./protocol";

/** How much of a running command's output stays on show. */
const LIVE_CHARACTERS = 8000;

const ICONS: Record<ToolStatus | "running", string> = {
  running: "loading codicon-modifier-spin",
  ok: "check",
  error: "error",
  cancelled: "debug-stop",
  refused: "circle-slash",
};

/** A tool call: one line that opens to its output or diff. */
export class ToolItem {
  private readonly line = h("summary");
  private readonly body = h("div", { class: "step-body" });
  readonly element = h("details", { class: "step tool" }, this.line, this.body);
  private summary = "";
  private input: unknown;
  private live = "";
  /** The change that the model is still writing. */
  private preview?: string;
  private result?: ToolResult;
  private drawnLine = "";
  /** The user has opened or closed it, so it no longer does either by itself. */
  private pinned = false;

  constructor() {
    this.line.addEventListener("click", () => (this.pinned = true));
    this.element.addEventListener("toggle", () => this.paintBody());
  }

  update(event: AgentEvent): void {
    if (event.type === "tool_use_start" || event.type === "tool_use_end") {
      this.summary = event.data.summary;
      this.input = event.data.input;
      // From here on the question shows the change, whole.
      this.preview = undefined;
    } else if (event.type === "change_preview") {
      this.summary = event.data.summary;
      this.preview = event.data.diff;
    } else if (event.type === "tool_output") {
      this.live = (this.live + event.data.text).slice(-LIVE_CHARACTERS);
    } else if (event.type === "tool_result") {
      this.summary = event.data.summary;
      this.result = event.data;
      this.preview = undefined;
    }
  }

  paint(): boolean {
    this.paintLine();
    // What a command printed stays open, since a `!command` is run to be read.
    if (!this.pinned)
      this.element.open = this.live !== "" || (this.result?.diff ?? this.preview) !== undefined;
    this.paintBody();
    return false;
  }

  private paintLine(): void {
    const status = this.result?.status ?? "running";
    if (this.drawnLine === status + this.summary) return;
    this.drawnLine = status + this.summary;
    this.element.dataset.status = status;
    this.line.title = this.summary;
    this.line.setAttribute("aria-label", `${this.summary} (${status})`);
    this.line.replaceChildren(icon(ICONS[status]), h("span", { class: "label" }, ...this.label()));
    this.line.append(icon("chevron-right"));
  }

  private label(): (Node | string)[] {
    const location = this.result?.location;
    if (!location) return [this.summary];
    const at = this.summary.indexOf(location.path);
    if (at < 0) return [this.summary, " ", fileLink(location, location.path)];
    const after = this.summary.slice(at + location.path.length);
    return [this.summary.slice(0, at), fileLink(location, location.path), after];
  }

  private paintBody(): void {
    if (!this.element.open) {
      this.body.replaceChildren();
    } else if (this.result?.diff !== undefined) {
      this.body.replaceChildren(drawDiff(this.result.diff));
    } else if (this.preview !== undefined) {
      const diff = drawDiff(this.preview);
      this.body.replaceChildren(diff);
      diff.scrollTop = diff.scrollHeight;
    } else {
      const text = this.result?.output ?? (this.live || JSON.stringify(this.input ?? {}, null, 2));
      const output = this.body.querySelector(".output") ?? h("pre", { class: "output" });
      const atEnd = output.scrollHeight - output.scrollTop - output.clientHeight < 4;
      output.textContent = text.trimEnd();
      if (!output.isConnected) this.body.replaceChildren(output);
      if (this.live !== "" && atEnd) output.scrollTop = output.scrollHeight;
    }
  }
}

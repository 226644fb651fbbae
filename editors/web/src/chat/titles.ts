import { h } from "@margent/chat/dom";
import type { Activity, Transport, ViewState } from "@margent/chat/transport";

/** Names the project and the session, and says if it needs the user: in the page, on its tab and to a frame's owner. */
export class Titles {
  readonly heading = h("h1", { class: "label" }, "Margent");
  private project?: string;
  private activity: Activity = { waiting: 0, busy: false };

  constructor(
    private readonly transport: Transport,
    private readonly state: ViewState,
  ) {
    transport.onReconnect(() => void this.learnProject());
    void this.learnProject();
  }

  show(activity = this.activity): void {
    this.activity = activity;
    const { project, state } = this;
    const { title, waiting, busy } = activity;
    const doing = waiting > 0 ? "● Needs your answer" : busy && "Working";
    document.title = [doing, title, project, "Margent"].filter(Boolean).join(" · ");
    this.heading.replaceChildren(project ?? "Margent", " ", h("span", {}, title));
    const margent = { session: (state.stored && state.sessionId) || null, waiting };
    if (parent !== window) parent.postMessage({ margent }, "*");
  }

  private async learnProject(): Promise<void> {
    // The banner tells of a lost connection.
    const info = await this.transport.request("agent/info", {}).catch(() => undefined);
    if (!info) return;
    this.project = info.workspace.split(/[\\/]/).findLast((part) => part !== "") ?? info.workspace;
    this.heading.title = info.workspace;
    this.show();
  }
}

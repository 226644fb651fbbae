import { button, h } from "@margent/chat/dom";
import type { PresetInfo, ServerInfo } from "@margent/chat/protocol";
import { messageOf, type Banner, type HostAction } from "@margent/chat/transport";
import { drawBanner } from "@margent/chat/welcome";
import { Connection, Refusal } from "../connection";
import type { Fault } from "./editor";
import { mark } from "./faults";
import { SettingsFile } from "./file";
import { findings } from "./findings";
import { configForm, mcpForm } from "./sections";

const STALE = -32801;

/** The files' forms under one Save button. */
export class SettingsPage {
  private readonly banner = h("div", { class: "banner", role: "status" });
  private readonly checks = h("div", { class: "checks" });
  private readonly paths = h("p", { class: "help paths" });
  private readonly failure = h("div", { role: "alert" });
  private readonly state = h("span", { class: "label", role: "status" });
  private readonly discardButton = button("Discard", "secondary", () => this.discard());
  private readonly saveButton = button("Save", "primary", () => void this.save());
  private readonly connection = new Connection((banner) => show(this.banner, banner));
  private readonly config = new SettingsFile(this.connection, "config", (spec) =>
    configForm(spec, this.presets),
  );
  private readonly mcp = new SettingsFile(this.connection, "mcp", mcpForm);
  private readonly files = [this.config, this.mcp];
  private readonly form = h(
    "main",
    {},
    this.checks,
    ...this.files.map((file) => file.element),
    ...this.files.map((file) => file.folded),
    this.paths,
  );
  private presets: PresetInfo[] = [];
  private marks = new AbortController();
  private saving = false;

  constructor(root: HTMLElement) {
    const bar = h("div", { class: "save-bar" }, this.state, this.discardButton, this.saveButton);
    root.append(this.banner, this.form, h("footer", {}, this.failure, bar));
    this.saveButton.title = "Save (Ctrl+S)";
    this.form.addEventListener("input", () => this.showState());
    this.connection.onReconnect(() => void this.refresh());
    addEventListener("focus", () => void this.refresh());
    this.showState();
    void this.refresh();
  }

  get changed(): boolean {
    return this.files.some((file) => file.changed);
  }

  discard(): void {
    if (!this.changed) return;
    this.clearFailure();
    for (const file of this.files) file.discard();
    this.showState("Changes discarded.");
    void this.refresh();
  }

  /** Says whether everything is now saved. */
  async save(): Promise<boolean> {
    const changed = this.files.filter((file) => file.changed);
    if (this.saving || changed.length === 0) return !this.saving;
    this.clearFailure();
    const faults = changed.flatMap((file) => file.faults());
    if (faults.length > 0) return this.showFaults(faults);
    this.saving = true;
    try {
      for (const file of changed) if (!(await this.saveFile(file))) return false;
    } finally {
      this.saving = false;
    }
    this.showState("Saved. It applies from the next turn.");
    void this.refresh();
    return true;
  }

  private async saveFile(file: SettingsFile): Promise<boolean> {
    try {
      await file.save();
      return true;
    } catch (error) {
      const fault = file.locate(messageOf(error));
      if (fault) return this.showFaults([fault]);
      if (error instanceof Refusal && error.code === STALE) {
        const run = (): void => void this.attempt(() => file.reload());
        const message = `Not saved: ${file.path} has changed since this page read it.`;
        this.fail(message, { label: "Discard my changes to it and load it", run });
      } else {
        this.fail(`Not saved: ${messageOf(error)}`);
      }
      return false;
    }
  }

  private async refresh(): Promise<void> {
    try {
      const info = await this.connection.request("agent/info", {});
      this.presets = info.presets;
      await Promise.all(this.files.map((file) => file.refresh()));
      this.showChecks(info);
    } catch (error) {
      // The banner tells of a lost connection.
      if (error instanceof Refusal) this.fail(error.message);
    }
  }

  private async attempt(run: () => Promise<void>): Promise<void> {
    this.clearFailure();
    await run().catch((error: unknown) => this.fail(messageOf(error)));
    this.showState();
  }

  private showChecks(info: ServerInfo): void {
    const { config, mcp } = this;
    this.checks.replaceChildren(
      ...(config.problem === undefined ? findings(info, config.initial) : []).map(drawBanner),
    );
    const paths = [h("code", {}, config.path), " and ", h("code", {}, mcp.path)];
    this.paths.replaceChildren("These settings are in ", ...paths, ".");
  }

  private showFaults(faults: Fault[]): false {
    const [first] = faults.map((fault) => mark(fault, this.marks.signal));
    first?.focus();
    first?.scrollIntoView({ block: "center" });
    this.showState(`Not saved: see the marked ${faults.length === 1 ? "field" : "fields"}.`);
    this.state.classList.add("failed");
    return false;
  }

  private fail(message: string, ...actions: HostAction[]): void {
    show(this.failure, { level: "error", message, actions });
  }

  private clearFailure(): void {
    this.marks.abort();
    this.marks = new AbortController();
    show(this.failure, undefined);
  }

  private showState(text?: string): void {
    const { changed } = this;
    const state = text ?? (changed ? "Unsaved changes" : "");
    if (this.state.textContent !== state) this.state.textContent = state;
    this.state.classList.remove("failed");
    // Not `disabled`, which would drop the focus as the save ends.
    this.saveButton.ariaDisabled = this.discardButton.ariaDisabled = String(!changed);
    document.title = `${changed ? "● " : ""}Settings · Margent`;
  }
}

function show(holder: HTMLElement, banner?: Banner): void {
  holder.replaceChildren(...(banner ? [drawBanner(banner)] : []));
}

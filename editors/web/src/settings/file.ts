import { h } from "@margent/chat/dom";
import type { Banner, Result } from "@margent/chat/transport";
import { drawBanner } from "@margent/chat/welcome";
import type { Connection } from "../connection";
import { controlOf, walk, type Editor, type Fault, type Spec } from "./editor";
import { faultsIn, locate } from "./faults";
import { inlined, isObject, same, type Json, type Schema } from "./schema";
import type { Form } from "./sections";

type Stored = Result<"agent/readSettings">;

/** One settings file, and its part of the page. */
export class SettingsFile {
  readonly element = h("div");
  readonly folded = h("div");
  private stored?: Stored;
  private editor?: Editor;

  constructor(
    private readonly connection: Connection,
    private readonly file: "config" | "mcp",
    private readonly build: (spec: Spec) => Form,
  ) {}

  get path(): string {
    return this.stored?.path ?? "";
  }

  get problem(): string | undefined {
    return this.stored?.problem;
  }

  /** What the file holds. */
  get initial(): Json | undefined {
    return this.stored?.value as Json | undefined;
  }

  get changed(): boolean {
    return !!this.editor && (!same(this.editor.value(), this.initial) || this.unreadable);
  }

  /** Follows the file on disk, but never over the user's changes. */
  async refresh(): Promise<void> {
    const before = this.stored;
    const stored = await this.read();
    if (before === this.stored && stored.revision !== before?.revision && !this.changed) this.show(stored);
  }

  async reload(): Promise<void> {
    this.show(await this.read());
  }

  discard(): void {
    if (this.stored) this.show(this.stored);
  }

  async save(): Promise<void> {
    if (!this.stored) return;
    const params = { file: this.file, revision: this.stored.revision, value: this.editor?.value() ?? {} };
    this.show(await this.connection.request("agent/writeSettings", params));
  }

  faults(): Fault[] {
    return this.editor ? faultsIn(this.editor) : [];
  }

  locate(message: string): Fault | undefined {
    return this.editor && locate(this.editor, message);
  }

  /** A number field that holds something else has no value, yet the user typed in it. */
  private get unreadable(): boolean {
    const inputs = [this.element, this.folded].flatMap((part) => [...part.querySelectorAll("input")]);
    return inputs.some((input) => input.validity.badInput);
  }

  private read(): Promise<Stored> {
    return this.connection.request("agent/readSettings", { file: this.file });
  }

  private show(stored: Stored): void {
    const restorePlace = this.keepPlace();
    this.stored = stored;
    const { initial } = this;
    const form = isObject(initial)
      ? this.build({ schema: inlined(stored.schema as Schema), initial, label: "" })
      : undefined;
    this.editor = form?.editor;
    const advice = form ? "" : `\nMend ${stored.path} in an editor; this page then shows it.`;
    const problem: Banner | undefined =
      stored.problem === undefined
        ? undefined
        : { level: "error", message: stored.problem + advice, actions: [] };
    this.element.replaceChildren(
      ...[problem && drawBanner(problem), form?.editor.element].filter((part) => !!part),
    );
    this.folded.replaceChildren(...(form?.folded ? [form.folded] : []));
    restorePlace();
  }

  /** What is unfolded, and what has the focus, outlast a new form. */
  private keepPlace(): () => void {
    const fields = (): [string, Editor][] => (this.editor ? walk(this.editor) : []);
    const open = new Set(
      fields()
        .filter(([, { element }]) => element.closest("details")?.open)
        .map(([path]) => path),
    );
    const [focused] = fields().findLast(([, { element }]) => element.contains(document.activeElement)) ?? [];
    return () => {
      const now = new Map(fields());
      const folds = new Map<HTMLDetailsElement | null, string>();
      // A fold goes by its first field, since one that was just set may have left "More options".
      for (const [path, { element }] of now) {
        if (!folds.has(element.closest("details"))) folds.set(element.closest("details"), path);
      }
      for (const [fold, path] of folds) if (fold) fold.open = open.has(path);
      const element = focused === undefined ? undefined : now.get(focused)?.element;
      if (element) controlOf(element)?.focus({ preventScroll: true });
    };
  }
}

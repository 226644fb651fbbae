import { Attachments } from "./attachments";
import { CompletionMenu } from "./completion";
import { h, isComposing } from "./dom";
import type { Attachment } from "./protocol";
import type { Host, Transport } from "./transport";

export interface ComposerActions {
  send(text: string, attachments: Attachment[]): Promise<void>;
  failed(error: unknown): void;
  /** Moves the focus to an open question, and says whether there is one. */
  focusQuestion(): boolean;
}

/** The input box: the draft, its attachments, completion and earlier inputs. */
export class Composer {
  private readonly field = h("textarea", { rows: "1", "aria-label": "Message Margent" });
  private readonly attachments: Attachments;
  private readonly completion: CompletionMenu;
  readonly element: HTMLElement;
  /** While the user walks through earlier inputs: the draft, then those, newest first. */
  private recall?: { inputs: string[]; index: number };

  constructor(
    private readonly transport: Transport,
    private readonly host: Host,
    toolbar: HTMLElement,
    private readonly actions: ComposerActions,
  ) {
    this.attachments = new Attachments(
      host.state.attachments ?? [],
      (attachments) => host.remember({ attachments }),
      () => this.focus(),
    );
    this.completion = new CompletionMenu(this.field, transport);
    const parts = [this.completion.element, this.attachments.element, this.field, toolbar];
    this.element = h("div", { class: "composer" }, ...parts);
    this.field.value = host.state.draft ?? "";
    this.setBusy(false);
    this.field.addEventListener("input", () => this.edited());
    this.field.addEventListener("keydown", (event) => this.keydown(event));
    this.field.addEventListener("paste", (event) => this.paste(event));
  }

  focus(): void {
    this.field.focus();
  }

  setBusy(busy: boolean): void {
    this.field.placeholder = busy ? "Add to the running turn" : "Ask Margent (/ commands, @ files)";
  }

  attach(attachment: Attachment): void {
    this.attachments.set([...this.attachments.all, attachment]);
  }

  /** Returns a message to the input, before anything added since. */
  giveBack(text: string, attachments: Attachment[]): void {
    this.attachments.set([...attachments, ...this.attachments.all]);
    this.field.value = [text, this.field.value].filter((part) => part !== "").join("\n");
    this.edited();
  }

  async submit(): Promise<void> {
    const [text, attachments] = [this.field.value, this.attachments.all];
    if (text.trim() === "" && attachments.length === 0) return;
    this.field.value = "";
    this.edited();
    this.completion.close();
    this.attachments.set([]);
    try {
      await this.actions.send(text.trimEnd(), attachments);
    } catch (error) {
      this.giveBack(text, attachments);
      this.actions.failed(error);
    }
  }

  private edited(): void {
    this.recall = undefined;
    this.host.remember({ draft: this.field.value });
  }

  private keydown(event: KeyboardEvent): void {
    if (isComposing(event)) return;
    const plain = !event.shiftKey && !event.altKey;
    if (this.completion.keydown(event)) {
      event.preventDefault();
    } else if (event.key === "Tab" && event.shiftKey) {
      if (this.actions.focusQuestion()) event.preventDefault();
    } else if (event.key === "Enter" && plain) {
      event.preventDefault();
      void this.submit();
    } else if (event.key === "ArrowUp" && plain && this.field.selectionEnd === 0) {
      event.preventDefault();
      this.walk(1).catch((error: unknown) => this.actions.failed(error));
    } else if (event.key === "ArrowDown" && plain && this.recall) {
      event.preventDefault();
      void this.walk(-1);
    }
  }

  private async walk(step: number): Promise<void> {
    if (!this.recall) {
      const draft = this.field.value;
      const { inputs } = await this.transport.request("agent/inputHistory", {});
      if (this.field.value !== draft) return;
      this.recall = { inputs: [draft, ...inputs], index: 0 };
    }
    const text = this.recall.inputs[this.recall.index + step];
    if (text === undefined) return;
    this.recall.index += step;
    this.field.value = text;
    if (this.recall.index === 0) this.recall = undefined;
    else this.field.setSelectionRange(0, 0);
  }

  private paste(event: ClipboardEvent): void {
    const files = [...(event.clipboardData?.files ?? [])];
    // Office programs put a picture of copied text beside the text itself.
    if (files.length === 0 || event.clipboardData?.types.includes("text/rtf")) return;
    event.preventDefault();
    for (const file of files)
      this.attachments.addImage(file).catch((error: unknown) => this.actions.failed(error));
  }
}

import { h, icon, iconButton } from "./dom";
import type { Attachment } from "./protocol";

const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
/** Well inside the server's limit on one message, and above what any provider takes. */
const MAX_IMAGE_MB = 20;

/** The selections and images that go with the next message. */
export class Attachments {
  readonly element = h("div", { class: "chips", role: "group", "aria-label": "Attachments" });

  constructor(
    private items: Attachment[],
    private readonly changed: (items: Attachment[]) => void,
    private readonly returnFocus: () => void,
  ) {
    this.draw();
  }

  get all(): Attachment[] {
    return this.items;
  }

  set(items: Attachment[]): void {
    this.items = items;
    this.draw();
    this.changed(items);
  }

  async addImage(file: File): Promise<void> {
    if (!IMAGE_TYPES.includes(file.type))
      throw new Error(`${file.name} is not a PNG, JPEG, GIF or WebP image.`);
    if (file.size > MAX_IMAGE_MB * 2 ** 20)
      throw new Error(`${file.name} is larger than ${MAX_IMAGE_MB} MB.`);
    const data = await base64(file);
    this.set([...this.items, { data }]);
  }

  private draw(): void {
    const chips = this.items.map((item) => {
      const label = labelOf(item);
      const remove = iconButton("close", `Remove ${label}`, () => {
        this.set(this.items.filter((other) => other !== item));
        this.returnFocus();
      });
      const kind = icon(item.data === undefined ? "selection" : "file-media");
      return h("span", { class: "chip", title: item.path ?? label }, kind, h("span", {}, label), remove);
    });
    this.element.replaceChildren(...chips);
  }
}

function labelOf({ path, startLine, endLine, data }: Attachment): string {
  const name = path?.split(/[\\/]/).at(-1) ?? (data === undefined ? "Text" : "Pasted image");
  if (startLine === undefined) return name;
  return endLine === undefined || endLine === startLine
    ? `${name}:${startLine}`
    : `${name}:${startLine}-${endLine}`;
}

function base64(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve((reader.result as string).replace(/^[^,]*,/, ""));
    reader.onerror = () => reject(new Error(`${file.name} could not be read.`));
    reader.readAsDataURL(file);
  });
}

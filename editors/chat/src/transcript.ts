import { button, h, icon, iconButton } from "./dom";
import { createItem, type Item, type ItemActions } from "./items";
import type { AgentEvent, Page } from "./protocol";
import type { Host } from "./transport";

/** Items shown when a session opens, and added by each step back. */
const PAGE_ITEMS = 20;
/** Items kept in the document while the view follows the end. */
const MAX_ITEMS = 150;
const FRAME_BUDGET_MS = 6;

type ItemEvent = AgentEvent & { itemId?: string };

export interface TranscriptActions extends ItemActions {
  history(before: number): Promise<Page | undefined>;
}

/** The scrolling list of items. It follows the end only while the user is there. */
export class Transcript {
  private readonly list = h("div", { class: "items" });
  private readonly earlier = button("Show earlier messages", "link earlier", () => void this.showEarlier());
  private readonly toEnd = iconButton("arrow-down", "Scroll to the end", () => this.follow());
  private readonly scroller = h(
    "div",
    { class: "scroller", role: "log", "aria-label": "Conversation", "aria-live": "off", tabindex: "0" },
    this.earlier,
    this.list,
  );
  readonly element = h("div", { class: "transcript" }, this.scroller, this.toEnd);

  private byId = new Map<string, Item>();
  /** Oldest first. Those before `firstShown` are out of the document. */
  private items: Item[] = [];
  private firstShown = 0;
  /** Where the server's next earlier page ends. */
  private before?: number;
  private loading = false;
  private readonly unpainted = new Set<Item>();
  private frame?: number;
  private following = true;
  private lastTop = 0;

  constructor(
    private readonly host: Host,
    private readonly actions: TranscriptActions,
  ) {
    this.earlier.hidden = this.toEnd.hidden = true;
    this.scroller.addEventListener("scroll", () => this.scrolled());
    this.list.addEventListener("click", (event) => this.activate(event));
    this.list.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && event.target instanceof HTMLAnchorElement) this.activate(event);
    });
    const observer = new ResizeObserver(() => (this.following ? this.follow() : this.scrolled()));
    observer.observe(this.list);
    observer.observe(this.scroller);
  }

  get isEmpty(): boolean {
    return this.items.length === 0;
  }

  reset({ events, before }: Page): void {
    this.byId = new Map();
    this.unpainted.clear();
    this.list.replaceChildren();
    this.items = this.itemsOf(events);
    this.firstShown = this.items.length;
    this.before = before;
    this.reveal();
    this.follow();
  }

  add(event: ItemEvent): void {
    const known = this.byId.get(event.itemId ?? "");
    if (event.type === "item_removed") {
      this.byId.delete(event.itemId ?? "");
      if (known) this.remove(known);
      return;
    }
    const item = this.take(event);
    if (!item) return;
    if (item !== known) {
      this.items.push(item);
      this.list.append(item.element);
      if (this.following) this.trim();
    }
    this.schedule(item);
  }

  follow(): void {
    this.following = this.toEnd.hidden = true;
    this.scroller.scrollTop = this.scroller.scrollHeight;
    this.lastTop = this.scroller.scrollTop;
  }

  /** Gives the event to its item, which is made if it is new. */
  private take(event: ItemEvent): Item | undefined {
    const item = this.byId.get(event.itemId ?? "") ?? createItem(event, this.actions);
    if (item && event.itemId !== undefined) this.byId.set(event.itemId, item);
    item?.update?.(event);
    return item;
  }

  /** The items that a page of events starts. */
  private itemsOf(events: ItemEvent[]): Item[] {
    return events.flatMap((event) => {
      const known = this.byId.has(event.itemId ?? "");
      const item = this.take(event);
      return item && !known ? [item] : [];
    });
  }

  private trim(): void {
    const surplus = this.items.slice(this.firstShown, -MAX_ITEMS);
    if (surplus.length === 0) return;
    for (const item of surplus) item.element.remove();
    this.firstShown += surplus.length;
    this.earlier.hidden = false;
    // Or the jump would pass for the user scrolling up.
    this.follow();
  }

  private remove(item: Item): void {
    const index = this.items.lastIndexOf(item);
    this.items.splice(index, 1);
    if (index < this.firstShown) this.firstShown--;
    item.element.remove();
  }

  private async showEarlier(): Promise<void> {
    if (this.loading) return;
    if (this.firstShown === 0 && this.before !== undefined) {
      const session = this.byId;
      this.loading = true;
      const page = await this.actions.history(this.before);
      this.loading = false;
      if (!page || session !== this.byId) return;
      const items = this.itemsOf(page.events);
      this.items.unshift(...items);
      this.firstShown += items.length;
      this.before = page.before;
    }
    this.following = false;
    // Browsers keep the reader's place when content is added above, but not at the very top.
    this.scroller.scrollTop ||= 1;
    this.reveal();
  }

  private reveal(): void {
    const items = this.items.slice(Math.max(0, this.firstShown - PAGE_ITEMS), this.firstShown);
    this.firstShown -= items.length;
    this.list.prepend(...items.map((item) => item.element));
    for (const item of items.reverse()) this.schedule(item);
    this.earlier.hidden = this.firstShown === 0 && this.before === undefined;
  }

  private schedule(item: Item): void {
    this.unpainted.add(item);
    this.frame ??= requestAnimationFrame(() => this.paint());
  }

  private paint(): void {
    const deadline = performance.now() + FRAME_BUDGET_MS;
    this.frame = undefined;
    for (const item of this.unpainted) {
      if (performance.now() > deadline) {
        this.schedule(item);
        return;
      }
      this.unpainted.delete(item);
      // Adding it again puts it at the end of this same loop.
      if (item.element.isConnected && item.paint?.()) this.unpainted.add(item);
    }
  }

  private scrolled(): void {
    const { scrollTop, scrollHeight, clientHeight } = this.scroller;
    const wentUp = scrollTop < this.lastTop;
    this.lastTop = scrollTop;
    if (scrollHeight - scrollTop - clientHeight < 4) this.following = true;
    else if (wentUp) this.following = false;
    this.toEnd.hidden = this.following;
    if (wentUp && !this.following && scrollTop < 40 && !this.earlier.hidden) void this.showEarlier();
  }

  private activate(event: Event): void {
    if (!(event.target instanceof Element)) return;
    const { path, line } = event.target.closest<HTMLElement>("[data-path]")?.dataset ?? {};
    const copy = event.target.closest(".copy");
    if (path !== undefined) {
      event.preventDefault();
      this.host.openFile?.({ path, line: Number(line) });
    } else if (copy) {
      this.host.copy(copy.nextElementSibling?.textContent ?? "");
      copy.replaceChildren(icon("check"));
      setTimeout(() => copy.replaceChildren(icon("copy")), 1500);
    } else if (event.target.closest("summary")) {
      // What the user opens should stay under the pointer.
      this.following = false;
    }
  }
}

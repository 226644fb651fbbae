// The kinds of transcript item. Taking in an event is cheap; the drawing waits for `paint`.

import { button, h, icon } from "./dom";
import { MarkdownStream } from "./markdown-stream";
import type { AgentEvent, Notice, UserMessage } from "./protocol";
import { ToolItem } from "./tool-item";

export interface Item {
  readonly element: HTMLElement;
  update?(event: AgentEvent): void;
  /** Draws a little, and says whether there is more to draw. */
  paint?(): boolean;
}

export interface ItemActions {
  prompt(text: string): void;
  takeBack(): void;
}

/** The item that this event starts, if it starts one. */
export function createItem(event: AgentEvent, actions: ItemActions): Item | undefined {
  switch (event.type) {
    case "user_message":
      return userItem(event.data, actions);
    case "text_delta":
      return replyItem();
    case "reasoning_delta":
      return reasoningItem();
    case "tool_use_start":
    case "tool_use_end":
    case "tool_result":
      return new ToolItem();
    case "notice":
      return noticeItem(event.data, actions);
    case "error":
      return noticeItem({ level: "error", message: event.data.message }, actions);
    default:
      return undefined;
  }
}

function userItem({ text, attachments, queued }: UserMessage, actions: ItemActions): Item {
  const chips = attachments.map((label) =>
    h("span", { class: "chip" }, icon("attach"), h("span", {}, label)),
  );
  const takeBack = button("Take back", "link take-back", () => actions.takeBack());
  const element = h(
    "article",
    { class: queued ? "user queued" : "user", "aria-label": queued ? "Your queued message" : "Your message" },
    text !== "" && h("div", { class: "bubble" }, text),
    chips.length > 0 && h("div", { class: "chips" }, ...chips),
    queued && h("div", { class: "hint" }, "Queued", takeBack),
  );
  return { element };
}

function replyItem(): Item {
  const element = h("article", { class: "reply", "aria-label": "Margent's reply" });
  const stream = new MarkdownStream(element);
  return {
    element,
    update(event) {
      if (event.type === "text_delta") stream.append(event.data.text);
    },
    paint: () => stream.step(),
  };
}

function reasoningItem(): Item {
  const body = h("div", { class: "thoughts" });
  const label = h("span", { class: "label" }, "Reasoning");
  const summary = h("summary", {}, icon("lightbulb"), label, icon("chevron-right"));
  return {
    element: h("details", { class: "step reasoning" }, summary, body),
    update(event) {
      if (event.type === "reasoning_delta") body.append(event.data.text);
    },
  };
}

function noticeItem({ level, message, action }: Notice, actions: ItemActions): Item {
  const body = h("div", {}, h("div", { class: "message" }, message));
  if (action) body.append(button(action.label, "primary", () => actions.prompt(action.prompt)));
  return { element: h("article", { class: `notice ${level}`, "aria-label": level }, icon(level), body) };
}

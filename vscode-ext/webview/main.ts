// The chat page: the shared view, with the extension as its transport and host.

import { Chat } from "@margent/chat/chat";
import type { SessionEvent } from "@margent/chat/protocol";
import type { Host, HostAction, Method, Params, Result, Transport, ViewState } from "@margent/chat/transport";
import type { FromPage, ToPage } from "../src/messages";

declare function acquireVsCodeApi(): { postMessage(message: unknown): void };

const vscode = acquireVsCodeApi();
const post = (message: FromPage): void =>
  vscode.postMessage({ ...message, page: document.body.dataset.page });

class Bridge implements Transport {
  private readonly waiting = new Map<
    string,
    { resolve(result: unknown): void; reject(error: Error): void }
  >();
  event?: (event: SessionEvent) => void;
  reconnect?: () => void;

  request<M extends Method>(method: M, params: Params<M>): Promise<Result<M>> {
    // Random, because an answer to the page's previous life may still arrive.
    const id = crypto.randomUUID();
    post({ type: "request", id, method, params });
    return new Promise((resolve, reject) => this.waiting.set(id, { resolve, reject }));
  }

  settle({ id, result, error }: ToPage & { type: "response" }): void {
    if (error === undefined) this.waiting.get(id)?.resolve(result);
    else this.waiting.get(id)?.reject(new Error(error));
    this.waiting.delete(id);
  }

  onEvent(listener: (event: SessionEvent) => void): void {
    this.event = listener;
  }

  onReconnect(listener: () => void): void {
    this.reconnect = listener;
  }
}

function action({ label, command }: { label: string; command: string }): HostAction {
  return { label, run: () => post({ type: "command", command }) };
}

function host(state: ViewState): Host {
  return {
    state,
    remember: (change) => post({ type: "remember", change }),
    copy: (text) => post({ type: "copy", text }),
    openFile: (location) => post({ type: "openFile", location }),
    openReview: (id, keepFocus) => post({ type: "openReview", id, keepFocus }),
    close: () => post({ type: "close" }),
    setUpActions: [
      action({ label: "Set Up a Model", command: "margent.setUp" }),
      action({ label: "Try the Demo", command: "margent.demo" }),
    ],
  };
}

const bridge = new Bridge();
let chat: Chat | undefined;

function receive(message: ToPage): void {
  switch (message.type) {
    case "start":
      chat ??= new Chat(document.body, bridge, host(message.state));
      if (document.hasFocus()) chat.focus();
      return;
    case "response":
      return bridge.settle(message);
    case "event":
      return bridge.event?.(message.event);
    case "reconnect":
      return bridge.reconnect?.();
    case "banner":
      return chat?.showBanner(
        message.banner && { ...message.banner, actions: message.banner.actions.map(action) },
      );
    case "change":
      return chat?.showChange(message.id, message.change);
    case "selectChange":
      return chat?.selectChange(message.id);
    case "focus":
      return chat?.focus();
    case "newSession":
      return chat?.newSession();
    case "showSessions":
      return chat?.showSessions();
    case "resume":
      return chat?.resume(message.sessionId);
    case "prompt":
      return chat?.prompt(message.text);
    case "attach":
      return chat?.attach(message.attachment);
  }
}

addEventListener("message", (event: MessageEvent<ToPage>) => receive(event.data));
addEventListener("blur", () => post({ type: "focused", focused: false }));
addEventListener("focus", () => {
  post({ type: "focused", focused: true });
  if (document.activeElement === document.body) chat?.focus();
});
post({ type: "ready" });
post({ type: "focused", focused: document.hasFocus() });

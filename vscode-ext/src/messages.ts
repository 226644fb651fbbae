// What the extension and its chat page say to each other.

import type { Attachment, Change, Level, Location, SessionEvent } from "@margent/chat/protocol";
import type { Method, ViewState } from "@margent/chat/transport";

export interface CommandBanner {
  level: Level;
  message: string;
  actions: { label: string; command: string }[];
}

export type ToPage =
  | { type: "start"; state: ViewState }
  | { type: "response"; id: string; result?: unknown; error?: string }
  | { type: "event"; event: SessionEvent }
  | { type: "reconnect" }
  | { type: "banner"; banner?: CommandBanner }
  | { type: "change"; id: string; change: Change }
  | { type: "selectChange"; id: string }
  | { type: "focus" }
  | { type: "newSession" }
  | { type: "showSessions" }
  | { type: "resume"; sessionId: string }
  | { type: "prompt"; text: string }
  | { type: "attach"; attachment: Attachment };

export type FromPage =
  | { type: "ready" }
  | { type: "request"; id: string; method: Method; params: unknown }
  | { type: "remember"; change: ViewState }
  | { type: "focused"; focused: boolean }
  | { type: "copy"; text: string }
  | { type: "openFile"; location: Location }
  | { type: "openReview"; id: string; keepFocus?: boolean }
  | { type: "command"; command: string }
  | { type: "close" };

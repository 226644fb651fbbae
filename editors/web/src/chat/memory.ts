// What a tab remembers over a reload: its session in the URL, the rest in the tab's own storage.

import type { ViewState } from "@margent/chat/transport";
import { addressOf, sessionInAddress } from "../address";

export function recall(): ViewState {
  const sessionId = sessionInAddress();
  // A session that came by a link, and not from this tab, is expected to be there.
  const stored = load("sessionId") === sessionId ? load("stored") : true;
  return {
    sessionId,
    stored,
    draft: load("draft"),
    attachments: load("attachments"),
    feedback: load("feedback"),
  };
}

export function remember(change: ViewState): void {
  if (change.sessionId !== undefined) history.replaceState(null, "", addressOf("/", change.sessionId));
  for (const [key, value] of Object.entries(change)) {
    try {
      sessionStorage.removeItem(key);
      sessionStorage.setItem(key, JSON.stringify(value));
    } catch {
      // An image can pass the quota, and a frame can be denied storage. Only a reload misses it.
    }
  }
}

function load<Key extends keyof ViewState>(key: Key): ViewState[Key] {
  try {
    return (JSON.parse(sessionStorage.getItem(key) ?? "null") ?? undefined) as ViewState[Key];
  } catch {
    return undefined;
  }
}

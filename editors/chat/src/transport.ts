// All that the chat view needs from the program around it.

import type { Attachment, Level, Location, Requests, SessionEvent } from "./protocol";

export type Method = keyof Requests;
export type Params<M extends Method> = Requests[M]["params"];
export type Result<M extends Method> = Requests[M]["result"];

/** The way to one server. */
export interface Transport {
  /** Rejects with an error whose message is for the user. */
  request<M extends Method>(method: M, params: Params<M>): Promise<Result<M>>;
  onEvent(listener: (event: SessionEvent) => void): void;
  /** Fires once the server is back, or another has taken its place. */
  onReconnect(listener: () => void): void;
}

/** What a view that is made anew cannot get from the server. */
export interface ViewState {
  sessionId?: string;
  /** The session has messages, so failing to resume it is worth a word. */
  stored?: boolean;
  draft?: string;
  attachments?: Attachment[];
  /** Reasons that were typed but not sent, by question. */
  feedback?: Record<string, string>;
}

export interface HostAction {
  label: string;
  run: () => void;
}

/** A lasting word from the host, shown above the transcript. */
export interface Banner {
  level: Level;
  message: string;
  actions: HostAction[];
}

/** How the shown session stands. */
export interface Activity {
  title?: string;
  /** How many of its questions are open. */
  waiting: number;
  busy: boolean;
}

export interface Host {
  state: ViewState;
  remember(change: ViewState): void;
  copy(text: string): void;
  /** Without this, file names stay plain text. */
  openFile?: (location: Location) => void;
  /** Shows an edit question in the host's own diff editor. Without this, its card holds the review. */
  openReview?: (questionId: string, keepFocus?: boolean) => void;
  showActivity?: (activity: Activity) => void;
  /** The user typed `/exit`. */
  close(): void;
  /** What to offer while no model is configured. */
  setUpActions: HostAction[];
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

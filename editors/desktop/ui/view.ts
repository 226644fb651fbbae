// The types of `src/view.rs`, and the actions of `src/main.rs`.

import { invoke } from "@tauri-apps/api/core";

export interface Folder {
  path: string;
  name: string;
  place: string;
}

export type Tab = { id: number; folder: Folder } & (
  | { phase: "starting" }
  | {
      phase: "ready";
      url: string;
      session: string | null;
      activity: "idle" | "running" | "finished";
      waiting: boolean;
    }
  | { phase: "failed"; reason: string; log: string }
);

export interface Question {
  tab: number | null;
  busy: string[];
}

export interface View {
  tabs: Tab[];
  active: number | null;
  recent: Folder[];
  notices: string[];
  question: Question | null;
}

type Action =
  | { type: "draw" | "pick" }
  | { type: "open" | "forget"; path: string }
  | { type: "select"; tab: number | null }
  | { type: "close" | "restart"; tab: number }
  | { type: "note"; tab: number; session: string | null; waiting: boolean }
  | { type: "answer"; yes: boolean }
  | { type: "dismiss"; notice: string };

export function act(action: Action): void {
  void invoke("act", { action });
}

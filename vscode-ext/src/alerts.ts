import type { Level, SessionEvent } from "@margent/chat/protocol";
import * as vscode from "vscode";
import { withoutLinks } from "./errors";

const SHOW = {
  info: vscode.window.showInformationMessage,
  warning: vscode.window.showWarningMessage,
  error: vscode.window.showErrorMessage,
};

/** What the user must hear of an event while its chat is out of sight. */
export function alertOf(event: SessionEvent, inline: boolean): { level: Level; message: string } | undefined {
  switch (event.type) {
    case "confirm_request": {
      const { summary, detail, change } = event.data;
      if (!change) return { level: "info", message: `Margent asks: ${summary}` };
      if (detail !== undefined) return { level: "warning", message: `${summary}. ${detail}` };
      // Any other review opens by itself.
      return undefined;
    }
    case "error":
      return { level: "error", message: event.data.message };
    case "notice":
      return inline || event.data.action ? event.data : undefined;
    default:
      return undefined;
  }
}

/** Says whether the user asked for the chat. No answer can be given here, where the question is not shown whole. */
export async function showAlert({ level, message }: { level: Level; message: string }): Promise<boolean> {
  return (await SHOW[level](withoutLinks(message), "Open Chat")) !== undefined;
}

import { messageOf } from "@margent/chat/transport";
import * as vscode from "vscode";

/** Notifications turn `[label](command:…)` into a link, and a file's name can hold that. */
export function withoutLinks(text: string): string {
  return text.replaceAll("](", "]\u200b(");
}

/** Labels draw `$(name)` as an icon. */
export function withoutIcons(text: string): string {
  return text.replaceAll("$(", "\\$(");
}

/** Runs something that the user asked for, and tells them if it fails. */
export async function reporting(run: () => unknown): Promise<void> {
  try {
    await run();
  } catch (error) {
    void vscode.window.showErrorMessage(withoutLinks(messageOf(error)));
  }
}

import { MODES } from "@margent/chat/choices";
import * as vscode from "vscode";
import type { Workspaces } from "./workspaces";

/** Shows the mode, and whether Margent is working or waiting, while the chat is out of sight too. */
export function createStatusBar(workspaces: Workspaces): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("margent.status", vscode.StatusBarAlignment.Right);
  item.name = "Margent";
  item.command = "margent.openChat";
  const update = (): void => {
    const { status, questions, server } = workspaces.current ?? {};
    const waiting = questions?.size ?? 0;
    const failed = server?.failure !== undefined;
    const icon = failed
      ? "error"
      : waiting > 0
        ? "bell-dot"
        : status?.activity
          ? "loading~spin"
          : "comment-discussion";
    const label = `Margent${status ? `: ${MODES[status.mode].label}` : ""}${waiting > 0 ? `, ${waiting} waiting` : ""}`;
    item.text = `$(${icon}) ${label}`;
    item.accessibilityInformation = { label };
    item.backgroundColor = waiting > 0 ? new vscode.ThemeColor("statusBarItem.warningBackground") : undefined;
    const lines = [server?.failure, status?.model, status?.activity, status?.usageSummary].filter(Boolean);
    item.tooltip = lines.join("\n") || "Open the chat";
    item.show();
  };
  update();
  return vscode.Disposable.from(item, workspaces.onDidChange(update));
}

import { MODES } from "@margent/chat/choices";
import { whatIsLeft } from "@margent/chat/counts";
import * as vscode from "vscode";
import type { Reviews } from "./review/reviews";
import type { Workspaces } from "./workspaces";

/** Shows the mode, and whether Margent is working or waiting, while the chat is out of sight too. */
export function createStatusBar(workspaces: Workspaces): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("margent.status", vscode.StatusBarAlignment.Right);
  item.name = "Margent";
  item.command = "margent.openChat";
  const update = (): void => {
    const { status, questions, server } = workspaces.inUse ?? {};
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

/** Counts what is left to review, and leads to the list of it. */
export function createChangesBar(reviews: Reviews): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("margent.changes", vscode.StatusBarAlignment.Right);
  item.name = "Margent Changes";
  item.command = "margent.showChanges";
  item.tooltip = "Show the changes that wait for review";
  let files = 0;
  const update = (): void => {
    const changes = reviews.all.map(({ change }) => change);
    const label = whatIsLeft(changes);
    item.text = `$(diff-multiple) ${label}`;
    item.accessibilityInformation = { label };
    if (files === changes.length) return;
    files = changes.length;
    if (files > 0) item.show();
    else item.hide();
    void vscode.commands.executeCommand("setContext", "margent.changes", files);
  };
  return vscode.Disposable.from(item, reviews.onDidChange(update));
}

import { effortChoices, modeChoices, modelChoices, sessionChoices, type Choice } from "@margent/chat/choices";
import type { ConfigureParams } from "@margent/chat/protocol";
import * as vscode from "vscode";
import type { ChatView } from "./chat-view";
import { selectedLines } from "./editors";
import { withoutIcons } from "./errors";
import type { SetUp } from "./set-up";
import type { Workspace } from "./workspace";
import type { Workspaces } from "./workspaces";

export type Commands = Record<string, (...parameters: never[]) => unknown>;

type Setting = Omit<ConfigureParams, "sessionId">;

/** The commands that act on the chat and its server, by their names after `margent.`. */
export function chatCommands(chat: ChatView, workspaces: Workspaces, setUp: SetUp): Commands {
  async function configure(
    choose: (workspace: Workspace, sessionId: string) => Promise<Setting>,
  ): Promise<void> {
    const workspace = workspaces.require();
    const sessionId = await workspace.session();
    const setting = await choose(workspace, sessionId);
    if (Object.values(setting).some(Boolean))
      await workspace.request("agent/configure", { sessionId, ...setting });
  }

  return {
    openChat: () => chat.open(),
    newSession: () => chat.open({ type: "newSession" }),
    showSessions: () => chat.open({ type: "showSessions" }),
    undoTurn: () => chat.open({ type: "prompt", text: "/undo" }),
    async resumeSession() {
      const workspace = workspaces.require();
      const { sessions } = await workspace.request("agent/listSessions", {});
      const title = sessions.length > 0 ? "Resume a session" : "This workspace has no sessions yet";
      const sessionId = await pick(title, sessionChoices(sessions, workspace.sessionId));
      if (sessionId !== undefined) await chat.open({ type: "resume", sessionId });
    },
    async cancel() {
      const workspace = workspaces.require();
      if (workspace.sessionId) await workspace.request("agent/cancel", { sessionId: workspace.sessionId });
    },
    async addSelection() {
      const editor = vscode.window.activeTextEditor;
      if (!editor || editor.selection.isEmpty) throw new Error("Select some text first.");
      const { document, selection } = editor;
      const [first, last] = selectedLines(selection);
      const text = document.getText(selection);
      const path = await workspaces.selectFor(document.uri).pathOf(document.uri);
      await chat.open({
        type: "attach",
        attachment: { path, startLine: first + 1, endLine: last + 1, text },
      });
    },
    selectModel: () =>
      configure(async (workspace, sessionId) => {
        const list = await workspace.request("agent/listModels", { sessionId });
        return { model: await pick(list.warning ?? "Select a model", modelChoices(list)) };
      }),
    selectMode: () =>
      configure(async ({ status }) => ({ mode: await pick("Select a mode", modeChoices(status)) })),
    selectEffort: () =>
      configure(async ({ status }) => ({
        effort: await pick("Select a reasoning effort", effortChoices(status)),
      })),
    async selectFolder() {
      const folder = await vscode.window.showWorkspaceFolderPick({
        placeHolder: "Select the folder to chat in",
      });
      if (!folder) return;
      workspaces.select(folder);
      await chat.open();
    },
    async setUp() {
      if (!(await setUp.run(await workspaces.require().request("agent/info", {})))) return;
      await workspaces.leaveDemo();
      await workspaces.restartAll();
      await chat.open();
    },
    async demo() {
      await workspaces.startDemo();
      await chat.open();
    },
    leaveDemo: () => workspaces.leaveDemo(),
    restart: () => workspaces.require().server.restart(),
    openSettings: () => vscode.commands.executeCommand("workbench.action.openSettings", "margent.serverPath"),
  };
}

async function pick<Value>(placeHolder: string, choices: Choice<Value>[]): Promise<Value | undefined> {
  const items = choices.map(({ value, label, description, current }) => ({
    value,
    label: withoutIcons(label),
    description,
    iconPath: new vscode.ThemeIcon(current ? "check" : "blank"),
  }));
  return (await vscode.window.showQuickPick(items, { placeHolder }))?.value;
}

import * as vscode from "vscode";
import { CHAT_VIEW, ChatView } from "./chat-view";
import { chatCommands, type Commands } from "./commands";
import { LastEditor } from "./editors";
import { reporting } from "./errors";
import { inlineEditCommands, registerQuickFix } from "./inline-edit";
import { Language } from "./language/language";
import { changesCommands, reviewCommands } from "./review/commands";
import { HunkLenses } from "./review/lenses";
import { Reviews } from "./review/reviews";
import { SetUp } from "./set-up";
import { createChangesBar, createStatusBar } from "./status-bar";
import { Workspaces } from "./workspaces";

let stopServers: (() => Promise<void>) | undefined;

/** Only registers things. A server starts with the first request to it. */
export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("Margent", { log: true });
  const setUp = new SetUp(context);
  const reviews = new Reviews(context.workspaceState);
  const language = new Language();
  const lastEditor = new LastEditor();
  const workspaces = new Workspaces(context, log, setUp, reviews, language, lastEditor);
  const chat = new ChatView(vscode.Uri.joinPath(context.extensionUri, "dist"), workspaces, reviews);
  const commands: Commands = {
    ...chatCommands(chat, workspaces, setUp),
    ...reviewCommands(reviews),
    ...changesCommands(reviews),
    ...inlineEditCommands(workspaces, reviews),
    showLog: () => log.show(),
  };
  stopServers = () => workspaces.stopAll();

  context.subscriptions.push(
    log,
    reviews,
    language,
    lastEditor,
    createStatusBar(workspaces),
    createChangesBar(reviews),
    registerQuickFix(),
    vscode.window.registerWebviewViewProvider(CHAT_VIEW, chat, {
      webviewOptions: { retainContextWhenHidden: true },
    }),
    new HunkLenses(reviews),
    vscode.workspace.onDidChangeWorkspaceFolders(({ removed }) =>
      Promise.all(removed.map((folder) => workspaces.close(folder))),
    ),
    vscode.workspace.onDidChangeConfiguration(async (change) => {
      if (change.affectsConfiguration("margent.serverPath")) await workspaces.restartAll();
    }),
    ...Object.entries(commands).map(([name, run]) =>
      vscode.commands.registerCommand(`margent.${name}`, (...parameters: never[]) =>
        reporting(() => run(...parameters)),
      ),
    ),
  );
}

export async function deactivate(): Promise<void> {
  await stopServers?.();
}

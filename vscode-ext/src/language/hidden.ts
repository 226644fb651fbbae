import { stat } from "node:fs/promises";
import { basename, extname } from "node:path";
import { setTimeout } from "node:timers/promises";
import * as vscode from "vscode";
import { documentAt, isUsers, withLf } from "../editors";

/** How long VS Code gets to notice a change on disk. */
const RELOAD_MS = 3000;
const POLL_MS = 20;

export const TYPESCRIPT = ".ts";
/** VS Code's linter for extension authors reports on these in every project, which says nothing of other such files. */
export const ALWAYS_LINTED = new Set(["package.json", "readme.md", "changelog.md"]);

/** Files of one kind share their language servers. VS Code tells a file's language only once it is loaded. */
export function kindOf({ path }: vscode.Uri): string {
  const name = basename(path).toLowerCase();
  const extension = extname(name);
  if (/^\.([cm]?[jt]s|[jt]sx)$/.test(extension)) return TYPESCRIPT;
  return extension === "" || ALWAYS_LINTED.has(name) ? name : extension;
}

/** Changes whenever the file does. Nothing if there is no such file. */
export async function diskStamp(uri: vscode.Uri): Promise<string | undefined> {
  const found = await stat(uri.fsPath).catch(() => undefined);
  return found?.isFile() ? `${found.ctimeMs} ${found.size}` : undefined;
}

interface Hidden {
  watcher: vscode.Disposable;
  /** The file's stamp when the document last held its text. */
  stamp?: string;
}

/** Loads files with no tab, so that language servers look at them. */
export class HiddenDocuments implements vscode.Disposable {
  /** How often Margent has changed files. */
  diskChanges = 0;
  /** Loading a file of any other kind could start a language server. */
  private readonly kindsInUse = new Set<string>();
  private readonly hidden = new Map<vscode.TextDocument, Hidden>();
  /** The language of each document whose file is gone. */
  private readonly retired = new WeakMap<vscode.TextDocument, string>();
  private readonly listeners = vscode.Disposable.from(
    vscode.window.onDidChangeVisibleTextEditors((editors) => {
      for (const { document } of editors) this.noteUse(document);
    }),
    vscode.languages.onDidChangeDiagnostics(({ uris }) => {
      for (const uri of uris) if (uri.scheme === "file") this.kindsInUse.add(kindOf(uri));
    }),
    vscode.workspace.onDidCloseTextDocument((document) => {
      if (!document.isClosed) return;
      this.hidden.get(document)?.watcher.dispose();
      this.hidden.delete(document);
    }),
  );

  constructor() {
    for (const document of vscode.workspace.textDocuments) this.noteUse(document);
  }

  get all(): vscode.TextDocument[] {
    return [...this.hidden.keys()];
  }

  isInUse(kind: string): boolean {
    return this.kindsInUse.has(kind);
  }

  /** Nothing if the file is missing, or is not text. */
  async load(uri: vscode.Uri): Promise<vscode.TextDocument | undefined> {
    const open = documentAt(uri);
    if (open && isUsers(open)) return open;
    if ((await diskStamp(uri)) === undefined) return undefined;
    const document = await vscode.workspace.openTextDocument(uri).then(undefined, () => undefined);
    if (!document) return undefined;
    await this.revive(document);
    if (!this.hidden.has(document)) {
      // VS Code reloads a document on any watcher's word, but by itself watches only part of the disk.
      const beside = new vscode.RelativePattern(vscode.Uri.joinPath(uri, ".."), "*");
      this.hidden.set(document, { watcher: vscode.workspace.createFileSystemWatcher(beside) });
    }
    return document;
  }

  /** Waits until language servers have each hidden file as it is on disk, and says whether they do. */
  async inStep(): Promise<boolean> {
    const deadline = Date.now() + RELOAD_MS;
    for (const [document, hidden] of this.hidden) {
      while (!(await this.isCurrent(document, hidden))) {
        if (Date.now() > deadline) return false;
        await setTimeout(POLL_MS);
      }
    }
    return true;
  }

  /** A document cannot be closed from here, but one that turns to plain text is closed to its language servers. */
  async retire(uri: vscode.Uri): Promise<void> {
    const document = documentAt(uri);
    if (!document || isUsers(document) || this.retired.has(document)) return;
    this.retired.set(document, document.languageId);
    await vscode.languages.setTextDocumentLanguage(document, "plaintext").then(undefined, () => undefined);
  }

  dispose(): void {
    this.listeners.dispose();
    for (const { watcher } of this.hidden.values()) watcher.dispose();
  }

  private noteUse(document: vscode.TextDocument): void {
    if (!isUsers(document)) return;
    this.kindsInUse.add(kindOf(document.uri));
    void this.revive(document);
  }

  private async revive(document: vscode.TextDocument): Promise<void> {
    const language = this.retired.get(document);
    this.retired.delete(document);
    if (language !== undefined) await vscode.languages.setTextDocumentLanguage(document, language);
  }

  private async isCurrent(document: vscode.TextDocument, hidden: Hidden): Promise<boolean> {
    if (document.isClosed || isUsers(document)) return true;
    const { uri } = document;
    const stamp = await diskStamp(uri);
    await (stamp === undefined ? this.retire(uri) : this.revive(document));
    if (stamp === undefined || stamp === hidden.stamp) return true;
    const text = await readText(uri).catch(() => undefined);
    if (text !== undefined && withLf(text) !== withLf(document.getText())) return false;
    hidden.stamp = stamp;
    return true;
  }
}

async function readText(uri: vscode.Uri): Promise<string> {
  return vscode.workspace.decode(await vscode.workspace.fs.readFile(uri), { uri });
}

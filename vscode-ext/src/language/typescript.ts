// VS Code's TypeScript extension publishes diagnostics only for files with a tab, and says nothing when a
// file stays clean. Its `typescript.tsserverRequest` command gives the answer for any loaded file.

import type { Diagnostic } from "@margent/chat/protocol";
import { setTimeout } from "node:timers/promises";
import * as vscode from "vscode";
import { documentAt, isUsers, tabsOf } from "../editors";
import { diskStamp, kindOf, TYPESCRIPT, type HiddenDocuments } from "./hidden";

/** How long a snapshot waits for a check that is running. */
const CHECK_WAIT_MS = 500;
/** Other files may have changed in a longer pause between snapshots. */
const FRESH_MS = 1000;
/** How many of the latest tabs, and of the hidden files, are checked too, since an edit can break its callers. */
const MAX_OTHERS = 10;

interface Reply {
  type: string;
  body?: { start: { line: number }; text: string; category: string; reportsUnnecessary?: unknown }[];
}

export interface Checked {
  /** 0 while `files` is of an earlier state. */
  reports: number;
  /** By URI. A file that the server would not check is left out. */
  files: Map<string, Diagnostic[]>;
}

/** Nothing if the server is off, as it is for another one that replaces it. It answers once the project has loaded. */
export async function checkFile(uri: vscode.Uri): Promise<Diagnostic[] | undefined> {
  const found: Diagnostic[] = [];
  for (const request of ["syntacticDiagnosticsSync", "semanticDiagnosticsSync"]) {
    const reply = await vscode.commands
      .executeCommand<Reply | undefined>("typescript.tsserverRequest", request, { file: uri })
      .then(undefined, () => undefined);
    if (reply?.type !== "response") return undefined;
    for (const { start, text, category, reportsUnnecessary } of reply.body ?? []) {
      if (category !== "error" && category !== "warning") continue;
      const level = reportsUnnecessary ? "warning" : category;
      found.push({ uri: uri.toString(), line: start.line - 1, level, message: text, source: "ts" });
    }
  }
  return found;
}

function isValidated(document: vscode.TextDocument): boolean {
  const language = /^(type|java)script/.exec(document.languageId)?.[0];
  const settings = vscode.workspace.getConfiguration(undefined, document);
  const names = ["js/ts.validate.enabled", `${language ?? ""}.validate.enable`];
  return language !== undefined && names.every((name) => settings.get(name) !== false);
}

/** Checks the watched files together, again whenever one of them changes. */
export class TypeScriptChecks {
  private last?: Checked & { stamp: string };
  private usedAt = 0;
  private running?: Promise<void>;

  constructor(private readonly documents: HiddenDocuments) {}

  async of(uris: vscode.Uri[]): Promise<Checked> {
    const stamp = `${this.documents.diskChanges} ${await stampOf(uris)}`;
    const isCurrent = (): boolean => this.last?.stamp === stamp && Date.now() - this.usedAt < FRESH_MS;
    if (!isCurrent()) {
      this.running ??= this.check(uris, stamp).finally(() => (this.running = undefined));
      await Promise.race([this.running, setTimeout(CHECK_WAIT_MS)]);
    }
    if (!this.last || !isCurrent()) {
      // What VS Code itself has published for a tab is newer.
      const hidden = [...(this.last?.files ?? [])].filter(
        ([uri]) => tabsOf(vscode.Uri.parse(uri)).length === 0,
      );
      return { reports: 0, files: new Map(hidden) };
    }
    this.usedAt = Date.now();
    return this.last;
  }

  private async check(uris: vscode.Uri[], stamp: string): Promise<void> {
    const files = new Map<string, Diagnostic[]>();
    const loaded = await Promise.all(uris.map((uri) => this.documents.load(uri)));
    const watched = loaded.filter((document) => document !== undefined);
    const others = [vscode.workspace.textDocuments.filter(isUsers), this.documents.all].flatMap((documents) =>
      documents.filter(({ uri }) => kindOf(uri) === TYPESCRIPT).slice(-MAX_OTHERS),
    );
    if (await this.documents.inStep()) {
      // A file that is yet to be made, or is gone, has nothing wrong with it.
      for (const [index, uri] of uris.entries()) if (!loaded[index]) files.set(uri.toString(), []);
      for (const { uri } of [...new Set([...watched, ...others])].filter(isValidated)) {
        const found = await checkFile(uri);
        if (found) files.set(uri.toString(), found);
      }
    }
    const reports = (this.last?.reports ?? 0) + (this.last?.stamp === stamp ? 0 : 1);
    this.last = { stamp, reports, files };
    this.usedAt = Date.now();
  }
}

async function stampOf(uris: vscode.Uri[]): Promise<string> {
  const stamps = uris.map(async (uri) => {
    const document = documentAt(uri);
    return [uri.toString(), await diskStamp(uri), document && isUsers(document) && document.version];
  });
  return JSON.stringify(await Promise.all(stamps));
}

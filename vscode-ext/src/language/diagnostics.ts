import type { Diagnostic, Diagnostics, Served } from "@margent/chat/protocol";
import * as vscode from "vscode";
import { documentAt, isUsers, tabsOf } from "../editors";
import { ALWAYS_LINTED, kindOf, TYPESCRIPT, type HiddenDocuments } from "./hidden";
import { TypeScriptChecks } from "./typescript";

/** VS Code lets go of the oldest hidden documents once it holds 50. */
const MAX_WATCHED = 40;

/** A file as the server names it, and as VS Code does. */
export interface Watched {
  name: string;
  uri: vscode.Uri;
}

/** Takes snapshots of the window's problems. A file counts as served only on evidence, so that nobody waits in vain. */
export class DiagnosticsSource implements vscode.Disposable {
  private readonly reports = new Map<string, number>();
  /** The kinds whose servers have reported at all, and those that did so on a file with no tab. */
  private readonly served = new Set<string>();
  private readonly servedHidden = new Set<string>();
  /** Those that were loaded for a snapshot. A report on any other may only clear a file that was closed. */
  private readonly loaded = new WeakSet<vscode.TextDocument>();
  private readonly typescript: TypeScriptChecks;
  private readonly listeners = vscode.Disposable.from(
    vscode.languages.onDidChangeDiagnostics(({ uris }) => uris.forEach((uri) => this.reported(uri))),
    vscode.workspace.onDidOpenTextDocument(({ uri }) => this.reports.delete(uri.toString())),
  );

  constructor(private readonly documents: HiddenDocuments) {
    this.typescript = new TypeScriptChecks(documents);
    for (const [uri] of vscode.languages.getDiagnostics()) this.reported(uri);
  }

  async snapshot(files: Watched[]): Promise<Diagnostics> {
    const watched = files.filter(({ uri }) => this.documents.isInUse(kindOf(uri))).slice(0, MAX_WATCHED);
    const scripts = watched.map(({ uri }) => uri).filter((uri) => kindOf(uri) === TYPESCRIPT);
    const checked = this.documents.isInUse(TYPESCRIPT) ? await this.typescript.of(scripts) : undefined;
    const served = await Promise.all(
      watched.map(async ({ name, uri }): Promise<Served[]> => {
        const isChecked =
          checked && scripts.includes(uri) && (checked.reports === 0 || checked.files.has(uri.toString()));
        const reports = isChecked ? checked.reports : await this.reportsOn(uri);
        return reports === undefined ? [] : [{ uri: name, reports }];
      }),
    );
    const others = published().filter(({ uri, source }) => source !== "ts" || !checked?.files.has(uri));
    return {
      served: served.flat(),
      diagnostics: [...[...(checked?.files.values() ?? [])].flat(), ...others],
    };
  }

  dispose(): void {
    this.listeners.dispose();
  }

  private reported(uri: vscode.Uri): void {
    const document = documentAt(uri);
    if (uri.scheme !== "file" || !document) return;
    this.reports.set(uri.toString(), (this.reports.get(uri.toString()) ?? 0) + 1);
    const kind = kindOf(uri);
    const meaningful = !ALWAYS_LINTED.has(kind) || vscode.languages.getDiagnostics(uri).length > 0;
    if (isUsers(document)) this.served.add(kind);
    else if (this.loaded.has(document) && meaningful) this.servedHidden.add(kind);
  }

  /** Nothing if no server is known to report on such a file. */
  private async reportsOn(uri: vscode.Uri): Promise<number | undefined> {
    const document = await this.documents.load(uri);
    if (!document) return undefined;
    const hasTab = tabsOf(uri).length > 0;
    if (hasTab) this.loaded.delete(document);
    else this.loaded.add(document);
    const isServed = this.servedHidden.has(kindOf(uri)) || (hasTab && this.served.has(kindOf(uri)));
    return isServed ? (this.reports.get(uri.toString()) ?? 0) : undefined;
  }
}

export function isProblem({ severity }: vscode.Diagnostic): boolean {
  return severity <= vscode.DiagnosticSeverity.Warning;
}

function published(): Diagnostic[] {
  const files = vscode.languages.getDiagnostics().filter(([uri]) => uri.scheme === "file");
  return files.flatMap(([uri, found]) =>
    found.filter(isProblem).map(({ range, severity, message, source }) => ({
      uri: uri.toString(),
      line: range.start.line,
      level: severity === vscode.DiagnosticSeverity.Error ? "error" : "warning",
      message,
      source,
    })),
  );
}

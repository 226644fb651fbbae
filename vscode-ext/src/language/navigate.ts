// Asks VS Code's providers, and spells their answers as LSP does.

import type { NavigateParams } from "@margent/chat/protocol";
import { basename } from "node:path";
import * as vscode from "vscode";
import type * as lsp from "vscode-languageclient";
import { kindOf, TYPESCRIPT, type HiddenDocuments } from "./hidden";
import { checkFile } from "./typescript";

export async function navigate(
  { action, line, prefix, name }: NavigateParams,
  uri: vscode.Uri | undefined,
  documents: HiddenDocuments,
): Promise<unknown> {
  const unserved = new Error(`No language server in VS Code answers for ${basename(uri?.path ?? "this")}.`);
  if (uri && !(documents.isInUse(kindOf(uri)) && (await documents.load(uri)))) throw unserved;
  // Positions in an older text would point at the wrong words.
  if (!(await documents.inStep())) throw new Error("VS Code has not read the latest changes from disk yet.");
  if (!uri) return (await ask<vscode.SymbolInformation>("WorkspaceSymbol", name ?? "")).map(workspaceSymbol);
  // While its project loads, TypeScript would answer from this one file alone.
  if (kindOf(uri) === TYPESCRIPT) await checkFile(uri);

  const at = [uri, new vscode.Position(line ?? 0, prefix?.length ?? 0)];
  const symbols = (): Promise<vscode.DocumentSymbol[]> => ask("DocumentSymbol", uri);
  /** VS Code gives the same empty list whether nothing was found or nobody looked. */
  const answered = async <Item>(items: Item[]): Promise<Item[]> => {
    if (items.length === 0 && (await symbols()).length === 0) throw unserved;
    return items;
  };
  switch (action) {
    case "definition":
      return (await answered(await ask<vscode.Location | vscode.LocationLink>("Definition", ...at))).map(
        location,
      );
    case "references":
      return (await answered(await ask<vscode.Location>("Reference", ...at))).map(location);
    case "hover":
      return hover(await answered(await ask<vscode.Hover>("Hover", ...at)));
    case "symbols":
      return (await answered(await symbols())).map(documentSymbol);
    case "rename":
      return workspaceEdit(
        await vscode.commands.executeCommand("vscode.executeDocumentRenameProvider", ...at, name),
      );
  }
}

async function ask<Item>(provider: string, ...parameters: unknown[]): Promise<Item[]> {
  const command = `vscode.execute${provider}Provider`;
  return (await vscode.commands.executeCommand<Item[] | undefined>(command, ...parameters)) ?? [];
}

function range({ start, end }: vscode.Range): lsp.Range {
  return {
    start: { line: start.line, character: start.character },
    end: { line: end.line, character: end.character },
  };
}

function location(found: vscode.Location | vscode.LocationLink): lsp.Location {
  if ("uri" in found) return { uri: found.uri.toString(), range: range(found.range) };
  return { uri: found.targetUri.toString(), range: range(found.targetSelectionRange ?? found.targetRange) };
}

function hover(hovers: vscode.Hover[]): lsp.Hover | undefined {
  // The command gives every part as Markdown, whichever form its provider used.
  const parts = hovers.flatMap(({ contents }) =>
    (contents as vscode.MarkdownString[]).map(({ value }) => value),
  );
  const value = parts.join("\n\n").trim();
  return value === "" ? undefined : { contents: { kind: "markdown", value } };
}

/** LSP counts the same kinds from 1. */
function symbolKind(kind: number): lsp.SymbolKind {
  return (kind + 1) as lsp.SymbolKind;
}

function documentSymbol(symbol: vscode.DocumentSymbol): lsp.DocumentSymbol {
  return {
    name: symbol.name,
    detail: symbol.detail || undefined,
    kind: symbolKind(symbol.kind),
    range: range(symbol.range),
    selectionRange: range(symbol.selectionRange),
    children: symbol.children.map(documentSymbol),
  };
}

function workspaceSymbol({
  name,
  kind,
  containerName,
  location: at,
}: vscode.SymbolInformation): lsp.WorkspaceSymbol {
  return { name, kind: symbolKind(kind), containerName: containerName || undefined, location: location(at) };
}

function workspaceEdit(edit: vscode.WorkspaceEdit | undefined): lsp.WorkspaceEdit | undefined {
  if (!edit) return undefined;
  const changes: Record<string, lsp.TextEdit[]> = {};
  for (const [uri, edits] of edit.entries())
    changes[uri.toString()] = edits.map((part) => ({ range: range(part.range), newText: part.newText }));
  return { changes };
}

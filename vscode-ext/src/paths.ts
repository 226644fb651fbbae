import { realpath } from "node:fs/promises";
import { isAbsolute, relative, sep } from "node:path";
import * as vscode from "vscode";

/** `file` relative to `folder`, with forward slashes, if it is inside. */
export function within(folder: string, file: string): string | undefined {
  const parts = relative(folder, file).split(sep);
  return parts[0] === ".." || isAbsolute(parts.join(sep)) ? undefined : parts.join("/");
}

/** The server speaks of real paths. VS Code knows a file by the way that its folder was opened. */
export async function localUri(folder: vscode.WorkspaceFolder, file: string): Promise<vscode.Uri> {
  const inside = within(await realpath(folder.uri.fsPath), file);
  return inside === undefined ? vscode.Uri.file(file) : vscode.Uri.joinPath(folder.uri, inside);
}

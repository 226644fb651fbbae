// Writes margent.vsix for this platform, with the server named by $MARGENT_BIN inside.

import { createVSIX } from "@vscode/vsce";
import { chmodSync, cpSync, existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";

const binary = process.env.MARGENT_BIN;
if (!binary || !existsSync(binary)) {
  process.stderr.write("Set MARGENT_BIN to a built margent binary, or run `make vsix`.\n");
  process.exit(2);
}

const root = join(import.meta.dirname, "..");
const stage = mkdtempSync(join(tmpdir(), "margent-vsix-"));
try {
  for (const name of ["package.json", "README.md", "dist", "media"]) {
    cpSync(join(root, name), join(stage, name), { recursive: true });
  }
  cpSync(join(root, "..", "LICENSE"), join(stage, "LICENSE"));
  const server = join(stage, "server", process.platform === "win32" ? "margent.exe" : "margent");
  cpSync(binary, server, { dereference: true });
  chmodSync(server, 0o755);
  // Everything staged ships; vsce warns unless it finds this file.
  writeFileSync(join(stage, ".vscodeignore"), "");
  await createVSIX({
    cwd: stage,
    packagePath: join(root, "margent.vsix"),
    target: `${process.platform}-${process.arch === "arm" ? "armhf" : process.arch}`,
    dependencies: false,
    allowMissingRepository: true,
  });
} finally {
  rmSync(stage, { recursive: true });
}

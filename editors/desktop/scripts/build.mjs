// Writes the window's page and the icons into dist/, which the Rust build embeds.

import { build } from "esbuild";
import { execFileSync } from "node:child_process";
import { statSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import process from "node:process";

const root = join(import.meta.dirname, "..");
const changed = (name) => statSync(join(root, name), { throwIfNoEntry: false })?.mtimeMs ?? 0;

await build({
  absWorkingDir: root,
  entryPoints: ["ui/index.html", "ui/main.ts", "ui/every-frame.ts", "ui/style.css", "icon.svg"],
  entryNames: "[name]",
  loader: { ".html": "copy", ".svg": "copy" },
  bundle: true,
  minify: true,
  outdir: "dist/page",
  logLevel: "warning",
});
if (changed("dist/icons/icon.png") < changed("icon.svg")) {
  const tauri = createRequire(import.meta.url).resolve("@tauri-apps/cli/tauri.js");
  execFileSync(process.execPath, [tauri, "icon", "icon.svg", "--output", "dist/icons"], {
    cwd: root,
    stdio: "pipe",
  });
}

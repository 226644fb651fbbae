// Bundles the extension and its chat page into dist/.

import { build } from "esbuild";
import { rmSync } from "node:fs";
import { join } from "node:path";

const root = join(import.meta.dirname, "..");
const shared = { absWorkingDir: root, bundle: true, minify: true, outdir: "dist", logLevel: "warning" };

rmSync(join(root, "dist"), { recursive: true, force: true });
await Promise.all([
  build({ ...shared, entryPoints: ["src/extension.ts"], platform: "node", external: ["vscode"] }),
  build({
    ...shared,
    entryPoints: { chat: "webview/main.ts", style: "webview/style.css" },
    loader: { ".ttf": "file" },
  }),
]);

// Builds this system's installer, with the server named by $MARGENT_BIN inside. Arguments go to `tauri build`.

import tauri from "@tauri-apps/cli";
import { execFileSync } from "node:child_process";
import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";

const binary = process.env.MARGENT_BIN;
if (!binary || !existsSync(binary)) {
  process.stderr.write("Set MARGENT_BIN to a built margent binary, or run `make desktop`.\n");
  process.exit(2);
}

const root = join(import.meta.dirname, "..");
const host = execFileSync("rustc", ["--print", "host-tuple"], { encoding: "utf8" }).trim();
const suffix = process.platform === "win32" ? ".exe" : "";
cpSync(binary, join(root, `dist/server/margent-${host}${suffix}`), { dereference: true });

// Named only here, so that linting and testing the app need no server beside it.
const config = JSON.stringify({ bundle: { externalBin: ["dist/server/margent"] } });
process.chdir(root);
await tauri.run(["build", "--config", config, ...process.argv.slice(2), "--", "--locked"], "tauri");

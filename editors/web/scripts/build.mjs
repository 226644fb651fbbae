// Builds each page into one gzipped, self-contained file in dist/, which the server embeds.

import { build } from "esbuild";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { onlyIconsIn } from "./icons.mjs";

const root = join(import.meta.dirname, "..");
const read = (path) => readFileSync(join(root, path), "utf8");
const hash = (text) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;

async function bundle(entry, plugins = []) {
  const options = { absWorkingDir: root, bundle: true, minify: true, write: false, metafile: true };
  const { outputFiles, metafile } = await build({ ...options, entryPoints: [entry], plugins });
  const own = Object.keys(metafile.inputs).filter((path) => !path.includes("node_modules"));
  return { text: outputFiles[0].text, source: own.map(read).join("\n") };
}

async function page(name, title) {
  const { text, source } = await bundle(`src/${name}/main.ts`);
  // esbuild escapes `</script`, but after `<!--` and `<script` HTML would also miss the real one.
  const script = text.replaceAll("<!--", "\\x3C!--");
  const { text: style } = await bundle(`styles/${name}.css`, [onlyIconsIn(source)]);
  const policy = [
    "default-src 'none'",
    `script-src ${hash(script)}`,
    `style-src ${hash(style)}`,
    "connect-src 'self'",
    "font-src data:",
    "img-src data:",
    "base-uri 'none'",
    "form-action 'none'",
  ];
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">
<meta name="referrer" content="same-origin">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<link rel="icon" href="data:image/svg+xml,${encodeURIComponent(read("icon.svg"))}">
<style>${style}</style>
<body class="chat">
<noscript>Margent needs JavaScript.</noscript>
<script>${script}</script>
`;
}

/** A new modification time would make cargo rebuild the server. */
function writeIfChanged(path, bytes) {
  if (!existsSync(path) || !readFileSync(path).equals(bytes)) writeFileSync(path, bytes);
}

mkdirSync(join(root, "dist"), { recursive: true });
for (const [name, title] of Object.entries({ chat: "Margent", settings: "Settings · Margent" })) {
  writeIfChanged(join(root, "dist", `${name}.html.gz`), gzipSync(await page(name, title), { level: 9 }));
}

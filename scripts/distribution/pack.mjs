// Makes one of a release's files for this system, with its checksum, and prints its path.

import { execFileSync, execSync } from "node:child_process";
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { basename, extname, join, resolve } from "node:path";
import process from "node:process";
import { crates, npmPackages, root } from "./dependencies.mjs";
import { notices } from "./notices.mjs";

const USAGE = "Usage: pack.mjs archive|vsix|desktop BINARY FOLDER";
const NOTICES = "THIRD-PARTY-NOTICES.txt";
const EDITOR_PAGES = ["editors/emacs.md", "editors/jetbrains.md", "editors/zed.md"];
const MANUAL = ["docs", "doc/margent.txt", "examples", ...EDITOR_PAGES];
const COMPLETIONS = {
  bash: "margent.bash",
  elvish: "margent.elv",
  fish: "margent.fish",
  powershell: "_margent.ps1",
  zsh: "_margent",
};
// Git's tar cannot write a zip. Root unpacks files to their recorded owner, so that must not be the builder.
const TAR = {
  linux: ["tar", "-z", "--owner=0", "--group=0"],
  darwin: ["tar", "-z", "--uid=0", "--gid=0", "--numeric-owner", "--no-xattrs", "--no-mac-metadata"],
  win32: [`${process.env.SystemRoot}\\System32\\tar.exe`, "-a"],
};

const windows = process.platform === "win32";
const output = (program, ...words) => execFileSync(program, words, { cwd: root, encoding: "utf8" });
// Only the result goes to standard output.
const loud = (folder) => ({ cwd: join(root, folder), stdio: ["ignore", 2, 2] });
const readJson = (path) => JSON.parse(fs.readFileSync(join(root, path), "utf8"));

function fail(message) {
  process.stderr.write(`${message}\n`);
  process.exit(2);
}

/** Every kind of package holds the server, and so its browser pages. */
function writeNotices(folder, target, others = []) {
  const packages = [...crates(".", target), ...npmPackages("editors/web"), ...others];
  fs.writeFileSync(join(folder, NOTICES), notices(packages));
}

function archive({ binary, target, name, scratch }) {
  const stage = join(scratch, name);
  fs.mkdirSync(join(stage, "completions"), { recursive: true });
  fs.copyFileSync(binary, join(stage, windows ? "margent.exe" : "margent"));
  for (const path of ["README.md", "CHANGELOG.md", "LICENSE", ...MANUAL]) {
    fs.cpSync(join(root, path), join(stage, path), { recursive: true });
  }
  output(binary, "man", join(stage, "man", "man1"));
  for (const [shell, file] of Object.entries(COMPLETIONS)) {
    fs.writeFileSync(join(stage, "completions", file), output(binary, "completions", shell));
  }
  writeNotices(stage, target);

  const file = `${stage}.${windows ? "zip" : "tar.gz"}`;
  const [tar, ...options] = TAR[process.platform];
  output(tar, ...options, "-cf", file, "-C", scratch, name);
  return file;
}

function runPackager(folder, binary, ...words) {
  const env = { ...process.env, MARGENT_BIN: binary };
  execFileSync(process.execPath, ["scripts/package.mjs", ...words], { ...loud(folder), env });
}

function vsix({ binary, target }) {
  execSync("npm run --silent build", loud("."));
  writeNotices(join(root, "vscode-ext/dist"), target, npmPackages("vscode-ext"));
  runPackager("vscode-ext", binary);
  return join(root, "vscode-ext/margent.vsix");
}

function desktop({ binary, target, version }) {
  const app = "editors/desktop";
  execSync("npm run --silent build", loud(app));
  writeNotices(join(root, app, "dist"), target, [...crates(app, target), ...npmPackages(app)]);
  const config = { bundle: { resources: { [`dist/${NOTICES}`]: NOTICES } } };
  runPackager(app, binary, "--config", JSON.stringify(config));

  const kind = { linux: "deb", darwin: "dmg", win32: "nsis" }[process.platform];
  const built = resolve(root, app, process.env.CARGO_TARGET_DIR ?? "target", "release/bundle", kind);
  const isInstaller = (file) => file.startsWith(`Margent_${version}_`) && /\.(deb|dmg|exe)$/.test(file);
  return join(built, fs.readdirSync(built).find(isInstaller) ?? fail(`${built} holds no installer.`));
}

const KINDS = new Map([
  ["archive", { make: archive, prefix: "margent" }],
  ["vsix", { make: vsix, prefix: "margent-vscode" }],
  ["desktop", { make: desktop, prefix: "margent-desktop" }],
]);

const [kind, ...paths] = process.argv.slice(2);
if (!KINDS.has(kind) || paths.length !== 2) fail(USAGE);
const [binary, folder] = paths.map((path) => resolve(path));
if (!fs.existsSync(binary)) fail(`${binary} does not exist. Build it with \`make release\`.`);

const { version } = readJson("vscode-ext/package.json");
const claimed = output(binary, "--version").trim();
if (claimed !== `margent ${version}`) fail(`${binary} is "${claimed}", but this checkout is ${version}.`);

const { make, prefix } = KINDS.get(kind);
const target = output("rustc", "--print", "host-tuple").trim();
const name = `${prefix}-${version}-${target}`;
const scratch = fs.mkdtempSync(join(tmpdir(), "margent-dist-"));
process.on("exit", () => fs.rmSync(scratch, { recursive: true }));

const made = make({ binary, target, version, name, scratch });
const file = join(folder, name + (made.endsWith(".tar.gz") ? ".tar.gz" : extname(made)));
fs.cpSync(made, file);
const sum = createHash("sha256").update(fs.readFileSync(file)).digest("hex");
fs.writeFileSync(`${file}.sha256`, `${sum}  ${basename(file)}\n`);
process.stdout.write(`${file}\n`);

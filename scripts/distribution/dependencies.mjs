// Lists the third-party packages that a release contains.

import { execFileSync, execSync } from "node:child_process";
import { readFileSync, realpathSync } from "node:fs";
import { dirname, join, sep } from "node:path";

export const root = join(import.meta.dirname, "..", "..");
const captured = { cwd: root, encoding: "utf8", maxBuffer: 1 << 28 };

/** The crates that are linked into the binary of the Cargo workspace in `folder`. */
export function crates(folder, target) {
  const cargo = (...words) =>
    execFileSync("cargo", [...words, "--locked", "--quiet"], { ...captured, cwd: join(root, folder) });
  const tree = cargo("tree", "--edges=normal,no-proc-macro", "--prefix=none", `--target=${target}`);
  const linked = new Set(tree.match(/^\S+ v\S+/gm));
  return JSON.parse(cargo("metadata", "--format-version=1", `--filter-platform=${target}`))
    .packages.filter(({ name, version, source }) => source && linked.has(`${name} v${version}`))
    .map((crate) => ({ ...crate, folder: dirname(crate.manifest_path) }));
}

/** The run-time dependencies of these npm workspaces, or of all if none is named. */
export function npmPackages(...workspaces) {
  const chosen = workspaces.map((workspace) => ` --workspace=${workspace}`).join("");
  return execSync(`npm ls --omit=dev --all --parseable${chosen}`, captured)
    .trim()
    .split(/\r?\n/)
    .map((folder) => realpathSync(folder))
    .filter((folder) => folder.split(sep).includes("node_modules"))
    .map((folder) => {
      const manifest = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
      const { name, version, license, repository, author } = manifest;
      const authors = author ? [author.name ?? author] : [];
      return { name, version, license, authors, repository: repository?.url ?? repository, folder };
    });
}

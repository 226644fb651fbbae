// Collects the licence notices that must go with a release.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

const NOTICE = /^(licen[cs]e|copying|copyright|notice|unlicense|thirdpartynotices)([-_.].*)?$/i;
const CODE = /\.(rs|[cm]?[jt]s)$/;
const NOT_SHIPPED = new Set(["node_modules", "tests", "examples", "benches"]);
const RULE = "-".repeat(80);
const PREFACE = `Margent contains the Rust standard library (MIT OR Apache-2.0) and the packages below.
Each one's source is at the address given. Their code is unchanged; the browser pages hold a subset of Codicons.`;

/** Subfolders count, because a package may bring code or data that has a licence of its own. */
function noticesIn(folder) {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return NOT_SHIPPED.has(entry.name) ? [] : noticesIn(path);
    const isNotice = NOTICE.test(entry.name) && !CODE.test(entry.name);
    return isNotice ? [readFileSync(path, "utf8").replaceAll("\r\n", "\n").trimEnd()] : [];
  });
}

function standardNotice({ license, authors }) {
  const holders = authors.join(", ") || "its authors";
  return `Copyright ${holders}.\nPublished with no licence file, under the standard terms of ${license}.`;
}

/** Each distinct text once, under the packages that carry it. */
export function notices(packages) {
  const carriers = new Map();
  for (const each of packages) {
    const texts = noticesIn(each.folder);
    const title = `${each.name} ${each.version} (${each.license}) ${each.repository ?? ""}`.trim();
    for (const text of texts.length ? texts : [standardNotice(each)]) {
      carriers.set(text, (carriers.get(text) ?? new Set()).add(title));
    }
  }
  const sections = [...carriers].map(([text, titles]) => [RULE, ...titles, RULE, "", text].join("\n"));
  return [PREFACE, ...sections].join("\n\n") + "\n";
}

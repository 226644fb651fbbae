// Fails if an npm package that we ship has a licence that is not listed here. deny.toml does this for crates.

import process from "node:process";
import { npmPackages } from "./dependencies.mjs";

const ALLOWED = ["Apache-2.0", "BlueOak-1.0.0", "BSD-3-Clause", "CC-BY-4.0", "ISC", "MIT"];

for (const { name, license } of npmPackages()) {
  const text = String(license);
  const choices = text.includes(" AND ") ? [text] : text.replace(/[()]/g, "").split(" OR ");
  if (!choices.some((choice) => ALLOWED.includes(choice))) {
    process.stderr.write(`${name} has the licence ${text}, which is not one of ${ALLOWED.join(", ")}.\n`);
    process.exitCode = 1;
  }
}

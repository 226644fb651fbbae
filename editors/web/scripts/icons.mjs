// Cuts the icon font down to the icons that a page names.

import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import subsetFont from "subset-font";

const ICON_RULE = /\.codicon-([\w-]+):before \{ content: "\\(\w+)" \}/g;

/** An esbuild plugin for the style of a page whose scripts hold `source`. */
export function onlyIconsIn(source) {
  const words = new Set(source.match(/(?<=")[a-z-]+/g));
  const load = async ({ path }) => {
    let glyphs = "";
    const rules = readFileSync(path, "utf8").replace(ICON_RULE, (rule, name, code) => {
      if (!words.has(name)) return "";
      glyphs += String.fromCodePoint(parseInt(code, 16));
      return rule;
    });
    const whole = readFileSync(join(dirname(path), "codicon.ttf"));
    const font = await subsetFont(whole, glyphs, { targetFormat: "woff2" });
    const face = `src: url("data:font/woff2;base64,${font.toString("base64")}");`;
    const credit = "/*! The icons are a subset of Microsoft's Codicons (CC BY 4.0). */";
    return { contents: credit + rules.replace(/src: url.*/, face), loader: "css" };
  };
  return { name: "icons", setup: (build) => build.onLoad({ filter: /codicon\.css$/ }, load) };
}

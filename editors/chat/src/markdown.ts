// Untrusted Markdown to inert DOM: no raw HTML, no images, and links only to the web or to files.

import DOMPurify from "dompurify";
import hljs from "highlight.js/lib/common";
import { Marked, type Token } from "marked";
import { h, icon } from "./dom";
import type { Location } from "./protocol";

const escape = (text: string): string => text.replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`);

const marked = new Marked({
  renderer: {
    html: ({ text, block }) => (block ? `<p class="literal">${escape(text)}</p>` : escape(text)),
    image: ({ href, text }) => `<a href="${escape(href)}">${escape(text || href)}</a>`,
    checkbox: ({ checked }) => (checked ? "☑ " : "☐ "),
    code({ text, lang }) {
      const language = /^[\w+#-]*/.exec(lang ?? "")?.[0] ?? "";
      const html = hljs.getLanguage(language) ? hljs.highlight(text, { language }).value : escape(text);
      return `<pre><code>${html}</code></pre>`;
    },
  },
  // After a raw <code> or <pre> tag, marked would pass the text that follows through unescaped.
  tokenizer: { tag: () => undefined },
});

const SAFE = {
  ALLOWED_TAGS: [
    ..."p br hr h1 h2 h3 h4 h5 h6 blockquote ul ol li".split(" "),
    ..."pre code span a em strong del table thead tbody tr th td".split(" "),
  ],
  ALLOWED_ATTR: ["href", "class", "start", "align"],
  ALLOW_DATA_ATTR: false,
  // `a.rs:12` looks like a scheme to the default pattern. `fixLink` narrows this further.
  ALLOWED_URI_REGEXP: /^(?:https?:|mailto:|[^:]*(?::\d+(?:[-:]\d+)?)?$)/i,
  RETURN_DOM_FRAGMENT: true as const,
};

const WEB_LINK = /^(?:https?|mailto):/i;
const FILE_LINK = /^([^:#]+)(?:(?::|#L)(\d+)[-:L\d]*)?(?:#.*)?$/;
const FILE_NAME = /^(?:[\p{L}\p{N}_.@/-]*[\p{L}\p{N}_])?\.([a-z]\w*)(:\d+(?:[-:]\d+)?)?$/iu;
const FILE_AND_LINE = /(?<![\w./-])([\w./-]+\.[a-z]\w*:\d+)/i;

export function lex(source: string): Token[] {
  return marked.lexer(source);
}

export function render(tokens: Token[]): DocumentFragment {
  const fragment = DOMPurify.sanitize(marked.parser(tokens), SAFE) ?? new DocumentFragment();
  fragment.querySelectorAll("a").forEach(fixLink);
  fragment.querySelectorAll(":not(pre, a) > code").forEach(linkFileName);
  fragment.querySelectorAll("p, li, td").forEach(linkFilesInProse);
  fragment.querySelectorAll("pre").forEach(addCopyButton);
  return fragment;
}

/** Off in a page that has nowhere to open a file. */
export const fileLinks = { enabled: true };

/** The transcript handles clicks on these, by their data attributes. */
export function fileLink({ path, line }: Location, ...children: (Node | string)[]): HTMLElement {
  if (!fileLinks.enabled) return h("span", {}, ...children);
  const attributes = { role: "link", tabindex: "0", "data-path": path, "data-line": String(line) };
  return h("a", { ...attributes, title: `Open ${path}` }, ...children);
}

function locationOf(reference: string): Location | undefined {
  const [, path, line] = FILE_LINK.exec(reference) ?? [];
  return path === undefined ? undefined : { path, line: Number(line ?? 1) };
}

function fixLink(link: HTMLAnchorElement): void {
  const href = link.getAttribute("href") ?? "";
  if (WEB_LINK.test(href)) {
    link.title = href;
    link.target = "_blank";
    link.rel = "noreferrer";
    return;
  }
  const location = locationOf(href.replaceAll("%20", " "));
  link.replaceWith(...(location ? [fileLink(location, ...link.childNodes)] : link.childNodes));
}

function linkFileName(code: Element): void {
  const text = code.textContent;
  const [, extension, line] = FILE_NAME.exec(text) ?? [];
  if (extension === undefined) return;
  // `console.log` is not a file.
  const likely = line !== undefined || text.includes("/") || hljs.getLanguage(extension);
  const location = likely && locationOf(text);
  if (location) code.replaceWith(fileLink(location, code.cloneNode(true)));
}

function linkFilesInProse(block: Element): void {
  for (const node of [...block.childNodes]) {
    if (!(node instanceof Text)) continue;
    const parts = node.data.split(FILE_AND_LINE);
    if (parts.length === 1) continue;
    node.replaceWith(
      ...parts.map((part, index) => {
        const location = index % 2 === 1 && locationOf(part);
        return location ? fileLink(location, part) : part;
      }),
    );
  }
}

function addCopyButton(pre: HTMLPreElement): void {
  const attributes = { type: "button", class: "icon-button copy", title: "Copy", "aria-label": "Copy code" };
  const block = h("div", { class: "code-block" }, h("button", attributes, icon("copy")));
  pre.replaceWith(block);
  block.append(pre);
}

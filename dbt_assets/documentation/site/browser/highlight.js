// Code with colours, line numbers, and links on its `ref` and `source` calls.

const words = (text) => String.raw`\b(?:${text.trim().split(/\s+/).join("|")})\b`;
const NUMBER = String.raw`\b\d+(?:\.\d+)?\b`;
const GRAMMARS = {
  sql: {
    comment: String.raw`--.*|/\*[^]*?(?:\*/|$)|\{#[^]*?(?:#\}|$)`,
    jinja: String.raw`\{\{[^]*?(?:\}\}|$)|\{%[^]*?(?:%\}|$)`,
    string: "'[^']*'",
    quoted: '"[^"\\n]*"',
    keyword: words(`all and apply as asc between by case cast cross desc distinct else end except
      exclude exists false filter from full group having in inner intersect interval is join lateral
      left like limit not null on or order outer over partition qualify recursive right select then
      top true union using values when where window with`),
    number: NUMBER,
  },
  python: {
    comment: "#.*",
    string: String.raw`"""[^]*?"""|'[^'\n]*'|"[^"\n]*"`,
    keyword: words("and as class def elif else for from if import in is lambda not or return with"),
    number: NUMBER,
  },
  yaml: { keyword: String.raw`\b[\w-]+(?=:\s)` },
};

function codeBlock(code, language, node) {
  code = code.replace(/^\s*\n/, "").trimEnd();
  const rules = Object.entries(GRAMMARS[language] ?? GRAMMARS.sql);
  const pattern = new RegExp(rules.map(([, rule]) => `(${rule})`).join("|"), "gi");
  const pieces = [];
  let at = 0;
  for (const match of code.matchAll(pattern)) {
    const [kind] = rules[match.slice(1).findIndex(Boolean)];
    const target = kind === "jinja" && referredTo(match[0], node);
    const token = h(`${target ? "a" : "span"}.${kind}`, { href: target && nodeAddress(target) }, match[0]);
    pieces.push(code.slice(at, match.index), token);
    at = match.index + match[0].length;
  }
  const numbers = code.split("\n").map((_, index) => index + 1).join("\n");
  async function copy({ target }) {
    await navigator.clipboard.writeText(code);
    target.textContent = "Copied";
  }
  return h("div.code",
    navigator.clipboard && h("button", { onclick: copy }, "Copy"),
    h("div.lines", h("pre.numbers", { "aria-hidden": true }, numbers), h("pre", pieces, code.slice(at))));
}

function referredTo(tag, node) {
  const call = /^\{\{-?\s*(\w+)\s*\(([^()]*)\)\s*-?\}\}$/.exec(tag);
  if (!call) return null;
  const names = [...call[2].matchAll(/['"]([^'"]+)['"]/g)].map((match) => match[1]);
  const wanted = { ref: names.at(-1), source: names.join(".") }[call[1]];
  return node.parents.find((parent) => parent.name === wanted)
    ?? node.macros.find((macro) => macro.name === call[1]);
}

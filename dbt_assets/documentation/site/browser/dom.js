// Making elements. Strings always become text, so nothing that users wrote is read as markup.

/** `h("a.button", {href}, "text")`. Attributes are optional; false and missing values are left out. */
function h(spec, ...contents) {
  const [tag, ...classes] = spec.split(".");
  return fill(document.createElement(tag), classes, contents);
}

function svg(spec, ...contents) {
  const [tag, ...classes] = spec.split(".");
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, contents);
}

function fill(element, classes, contents) {
  if (classes.length) element.classList.add(...classes);
  for (const content of contents.flat(Infinity)) {
    if (!content) continue;
    if (content instanceof Node || typeof content !== "object") element.append(content);
    else for (const [name, value] of Object.entries(content)) {
      if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
      else if (value || value === 0) element.setAttribute(name, value);
    }
  }
  return element;
}

/** The one place for markup: HTML that the generator made from Markdown, with raw HTML escaped. */
function prose(html) {
  if (!html) return null;
  const element = h("div.prose");
  element.innerHTML = html;
  return element;
}

const ENTITIES = { "&lt;": "<", "&gt;": ">", "&quot;": '"', "&amp;": "&" };
const plainText = (html = "") =>
  html.replace(/<[^>]*>/g, "").replace(/&\w+;/g, (entity) => ENTITIES[entity] ?? entity).trim();

const count = (n, word) => `${n.toLocaleString("en")} ${word}${n === 1 ? "" : "s"}`;
const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
const breakable = (name) => name.split(/(?<=[_.])(?!_)/).map((part) => [part, h("wbr")]);
const note = (...text) => h("p.note", text);
const tags = (names = []) => names.map((name) => h("span.tag", name));

function table(headings, rows) {
  return h("table.list", h("thead", h("tr", headings.map((text) => h("th", text)))), h("tbody", rows));
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

// The project's data (see content.py), with ids turned into links both ways.

const project = JSON.parse(document.getElementById("data").textContent);
project.nodes ??= [];
const nodes = new Map(project.nodes.map((node) => [node.id, node]));
const collator = new Intl.Collator("en", { numeric: true });
const byName = (a, b) => collator.compare(a.name, b.name);

const KINDS = {
  model: "Models", source: "Sources", seed: "Seeds", snapshot: "Snapshots", exposure: "Exposures",
  metric: "Metrics", semantic_model: "Semantic models", saved_query: "Saved queries",
  function: "Functions", analysis: "Analyses", test: "Singular tests", macro: "Macros",
};
const isTest = (node) => node.kind === "test" || node.kind === "unit_test";
const isInGraph = (node) => !isTest(node) && node.kind !== "macro";
const isRoot = (node) => node.kind === "source" || node.kind === "seed";
const isListed = (node) => !node.hidden && !node.test && node.kind in KINDS;
const kindOf = (node) => (node.materialized ?? node.kind).replaceAll("_", " ");
const found = (ids = []) => ids.map((id) => nodes.get(id)).filter(Boolean);

for (const node of project.nodes) {
  Object.assign(node, { parents: found(node.parents), macros: found(node.macros) });
  Object.assign(node, { children: [], tests: [], callers: [], columns: node.columns ?? [] });
  node.columnsByName = new Map(node.columns.map((column) => [column.name, column]));
  for (const column of node.columns) Object.assign(column, { node, feeds: [] });
}

const columnAt = ([id, name]) => nodes.get(id)?.columnsByName.get(name);

for (const node of project.nodes) {
  for (const parent of node.parents) parent[isTest(node) ? "tests" : "children"].push(node);
  for (const macro of node.macros) macro.callers.push(node);
  for (const column of node.columns) {
    column.inputs = (column.inputs ?? []).map(columnAt).filter(Boolean);
    column.describedBy &&= columnAt(column.describedBy);
    for (const input of column.inputs) input.feeds.push(column);
  }
}

/** Addresses have the form of dbt's site, so that links written for it keep working. */
function address(path, query = {}) {
  const text = new URLSearchParams(query).toString();
  return `#!/${path}${text && "?"}${text}`;
}
const nodeAddress = (node, query) => address(`${node.kind}/${encodeURIComponent(node.id)}`, query);
const columnAddress = (column) => nodeAddress(column.node, { column: column.name });

function dot(node) {
  const element = h(`span.dot.kind-${node.kind}`);
  return tinted(element, node);
}

function tinted(element, node) {
  if (node.color && CSS.supports("color", node.color)) element.style.setProperty("--kind", node.color);
  return element;
}

const nodeLink = (node) => h("a.node-link", { href: nodeAddress(node) }, dot(node), node.name);

const STATUSES = {
  pass: ["good", "✓"], success: ["good", "✓"], "no-op": ["good", "✓"], warn: ["warn", "!"],
  "not run": ["none", "○"],
};
const statusOf = (node) => node.result?.status ?? "not run";
const toneOf = (node) => STATUSES[statusOf(node)]?.[0] ?? "bad";

function statusChip(node, text = statusOf(node)) {
  const mark = STATUSES[statusOf(node)]?.[1] ?? "✕";
  const title = node.result ? `${statusOf(node)}, ${when(node.result.at)}` : "not run";
  return h(`a.chip.${toneOf(node)}`, { href: nodeAddress(node), title }, `${mark} ${text}`);
}

/** Everything within `depth` steps of the start, the nearest first. */
function reach(start, step, depth = Infinity) {
  const seen = new Set(start);
  for (let edge = start; edge.length && depth-- > 0; ) {
    edge = edge.flatMap(step).filter((item) => !seen.has(item) && seen.add(item));
  }
  return [...seen];
}

// The overview, the lists of each kind, and the full graph.

const MOST_IN_OVERVIEW = 80;
const MOST_TROUBLED_TESTS = 10;

function overviewPage(packageName) {
  const kinds = groupBy(project.nodes.filter(isListed), (node) => node.kind);
  const tests = project.nodes.filter(isTest);
  const troubled = tests.filter((test) => ["bad", "warn"].includes(toneOf(test)));
  const passed = tests.filter((test) => toneOf(test) === "good");
  const card = (kind, figure, title) =>
    h(`a.card.kind-${kind}`, { href: address(`list/${kind}`) }, h("b", figure), title);
  const texts = new Map(Object.entries(project.overviews ?? {}));
  const overview = texts.get(packageName) ?? texts.get("overview") ?? texts.get(project.name);
  const models = kinds.get("model") ?? [];
  return h("article",
    h("div.path", `${project.engine} · target ${project.target} · generated ${when(project.generated)}`),
    h("h1", packageName ?? project.name),
    h("div.cards",
      Object.keys(KINDS).filter((kind) => kinds.has(kind) && kind !== "test")
        .map((kind) => card(kind, kinds.get(kind).length.toLocaleString("en"), KINDS[kind])),
      tests.length > 0 && card("test",
        `${passed.length.toLocaleString("en")} / ${tests.length.toLocaleString("en")}`, "Tests passing")),
    prose(overview),
    troubled.length > 0 && [
      h("h2", `${count(troubled.length, "test")} to look at`),
      testTable(troubled.slice(0, MOST_TROUBLED_TESTS)),
    ],
    graphNodes.length > MOST_IN_OVERVIEW
      ? [h("h2", "Most used models"), nodeTable(models.sort((a, b) => b.children.length - a.children.length).slice(0, 12))]
      : graphNodes.length > 0 && [h("h2", "Lineage"), nodeGraph(graphNodes, nodeAddress)]);
}

function listPage(kind) {
  if (kind === "test") return h("article", h("h1", "Tests"), testTable(project.nodes.filter(isTest)));
  const listed = project.nodes.filter((node) => node.kind === kind && isListed(node));
  return h("article", h("h1", KINDS[kind]), nodeTable(listed.sort(byName)));
}

function nodeTable(listed) {
  const rows = listed.map((node) => h("tr",
    h("td", nodeLink(node)),
    h("td.quiet", kindOf(node)),
    h("td", h("div.summary", plainText(node.description))),
    h("td.quiet", node.children.length + node.callers.length)));
  return table(["Name", "Type", "Description", "Used by"], rows);
}

/** A click focuses on a node, and a click on the node in focus opens its page. */
function graphPage(query) {
  const text = query.get("select") ?? "";
  const shown = text.trim() ? selectNodes(text) : graphNodes;
  const focus = shown.find((node) => node.name === text.replace(/^\d*\+|\+\d*$/g, ""));
  const hrefOf = (node) => (node === focus ? nodeAddress(node) : address("graph", { select: `+${node.name}+` }));
  const select = (selector) => address("graph", selector ? { select: selector } : {});
  const input = h("input", {
    type: "search", value: text, "aria-label": "Select nodes", spellcheck: "false",
    placeholder: "+orders+   2+customers   tag:daily   source:shop+   path:models/marts   stg_*",
    onchange: () => (location.hash = select(input.value)),
  });
  return h("div.graph-page",
    h("div.toolbar", input, h("span.quiet", count(shown.length, "node")),
      focus && [
        h("a.button", { href: select(`+${focus.name}`) }, "Upstream"),
        h("a.button", { href: select(`${focus.name}+`) }, "Downstream"),
        h("a.button", { href: select(`1+${focus.name}+1`) }, "Neighbours"),
        h("a.button", { href: nodeAddress(focus) }, "Open page"),
      ],
      text && h("a.button", { href: select("") }, "Show all")),
    shown.length ? nodeGraph(shown, hrefOf, { focus, fills: true }) : h("article", note("No node matches.")));
}

const missingPage = (name) =>
  h("article", h("h1", "Not found"), note(h("code", name), " is not in this project. Try the search."));

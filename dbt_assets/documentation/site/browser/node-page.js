// The page of a model, source, seed, snapshot, exposure, test or macro.

function nodePage(node, query) {
  const tabs = tabsOf(node);
  const current = tabs.find((tab) => tab.key === query.get("tab")) ?? tabs[0];
  const tabLink = (tab) => h("a",
    { href: nodeAddress(node, { tab: tab.key }), "aria-current": tab === current && "page" },
    tab.title, tab.size && h(`span.size${tab.failing ? ".bad" : ""}`, tab.size));
  const place = node.package === project.name ? node.file : `${node.package} / ${node.file}`;
  return h("article",
    h("div.path", place),
    h("div.heading",
      h("h1", node.title ?? node.name),
      tinted(h(`span.badge.kind-${node.kind}`, kindOf(node)), node),
      tags(node.tags)),
    prose(node.description) ?? (!isTest(node) && note("No description.")),
    node.sourceDescription && h("blockquote", prose(node.sourceDescription)),
    facts(node),
    node.result?.error && h("pre.error", node.result.error),
    current && [h("nav.tabs", tabs.map(tabLink)), h("div.tab", current.show(node, query))]);
}

function tabsOf(node) {
  const { columns, tests, callers } = node;
  const tab = (title, show, size) => ({ key: title.toLowerCase().replace(" ", "-"), title, show, size });
  const source = node.language === "python" || node.kind === "macro" ? "Code" : "SQL";
  return [
    columns.length && tab("Columns", columnsTab, columns.length),
    node.arguments && tab("Arguments", argumentsTab, node.arguments.length),
    isInGraph(node) && tab("Lineage", nodeLineage),
    tests.length && {
      ...tab("Tests", () => testTable(tests), tests.length),
      failing: tests.some((test) => toneOf(test) === "bad"),
    },
    node.code && tab(source, () => codeBlock(node.code, node.language, node)),
    node.compiled?.trim() && tab("Compiled", () => codeBlock(node.compiled, node.language, node)),
    node.compileError && tab("Compile error", () => h("pre.error", node.compileError)),
    node.config && tab("Config", () => codeBlock(node.config, "yaml", node)),
    callers.length && tab("Used by", () => h("div.links", callers.sort(byName).map(nodeLink)), callers.length),
  ].filter(Boolean);
}

function facts(node) {
  const { result, url } = node;
  const all = [
    isTest(node) && ["Tests", node.parents.map(nodeLink)],
    node.column && ["Column", node.column],
    ...(node.facts ?? []).map(([label, text]) => [label, label === "Relation" ? h("code", text) : text]),
    url && ["Link", /^https?:\/\//i.test(url) ? h("a", { href: url, target: "_blank" }, url) : url],
    result && result.status !== "no-op" && ["Last run", [statusChip(node), ` ${when(result.at)}, in ${(result.seconds ?? 0).toFixed(2)} s`]],
    result?.failures > 0 && ["Failing rows", result.failures.toLocaleString("en")],
  ].filter(Boolean);
  return all.length > 0 && h("dl.facts", all.map(([label, value]) => h("div", h("dt", label), h("dd", value))));
}

function testTable(tests) {
  const urgency = (test) => ["bad", "warn", "none", "good"].indexOf(toneOf(test));
  const rows = [...tests].sort((a, b) => urgency(a) - urgency(b) || byName(a, b)).map((test) => h("tr",
    h("td", statusChip(test)),
    h("td", h("a", { href: nodeAddress(test), title: test.name }, test.test ?? test.name), prose(test.description)),
    h("td", nodes.has(test.tested)
      ? `${nodes.get(test.tested).name}${test.column ? `.${test.column}` : ""}`
      : test.parents.map((parent) => parent.name).join(", ")),
    h("td", test.result?.failures > 0 && test.result.failures.toLocaleString("en")),
    h("td.quiet", test.result && when(test.result.at))));
  return table(["Result", "Test", "On", "Failing rows", "Last run"], rows);
}

function argumentsTab(macro) {
  const rows = macro.arguments.map(({ name, type, description }) =>
    h("tr", h("td", h("span.column-name", name)), h("td.type", type), h("td", prose(description))));
  return table(["Argument", "Type", "Description"], rows);
}

// A node's columns. The chosen one opens to show its lineage.

const FILTER_FROM = 12;

function columnsTab(node, query) {
  const tests = groupBy(
    node.tests.filter((test) => test.column && test.tested === node.id),
    (test) => test.column.replace(/^["[`]|["\]`]$/g, "").toLowerCase());
  const chosen = node.columnsByName.get(query.get("column"));
  const rows = node.columns.map((column) => ({
    text: `${column.name} ${plainText((column.describedBy ?? column).description)}`.toLowerCase(),
    elements: columnRows(column, tests.get(column.name.toLowerCase()) ?? [], column === chosen),
  }));
  function filter({ target }) {
    for (const { text, elements } of rows) {
      for (const element of elements) element.hidden = !text.includes(target.value.toLowerCase());
    }
  }
  const list = table(["Column", "Type", "Description", "Tests"], rows.map((row) => row.elements));
  list.classList.add("columns");
  return [
    rows.length >= FILTER_FROM && h("input.filter",
      { type: "search", placeholder: "Filter columns", "aria-label": "Filter columns", oninput: filter }),
    list,
  ];
}

function columnRows(column, tests, isOpen) {
  const href = isOpen ? nodeAddress(column.node) : columnAddress(column);
  const { describedBy } = column;
  function onclick({ target }) {
    if (!target.closest("a") && getSelection().isCollapsed) location.hash = href;
  }
  const row = h(`tr${column.traced ? ".opens" : ""}${isOpen ? ".open" : ""}`, column.traced && { onclick },
    h("td", h("a.column-name", { href, "aria-expanded": column.traced && String(isOpen) }, column.name)),
    h("td.type", typeOf(column).toLowerCase()),
    h("td",
      prose((describedBy ?? column).description),
      describedBy && h("a.inherited", { href: columnAddress(describedBy) },
        `from ${describedBy.node.name}${describedBy.name === column.name ? "" : `.${describedBy.name}`}`),
      column.meta && h("div.inherited", column.meta),
      tags(column.tags),
      column.absent && h("span.chip.warn", "not in the database"),
      column.unknown && h("span.chip.none", { title: column.unknown }, "lineage unknown")),
    h("td", tags(column.constraints), tests.map((test) => statusChip(test, test.test))));
  if (!isOpen || !column.traced) return [row];
  return [row, h("tr.detail", h("td", { colspan: 4 }, columnLineage(column)))];
}

/** An ephemeral model has no table, but a column that it only passes on keeps its type. */
function typeOf(column) {
  const [input, another] = column.inputs;
  const passesOn = column.node.materialized === "ephemeral" && column.unchanged && input && !another;
  return String(column.type ?? (passesOn ? typeOf(input) : ""));
}

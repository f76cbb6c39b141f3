// Start-up, the theme, and the page for each address.

const main = document.querySelector("main");
let shownPath;

function showPage() {
  const [, path, queryText] = /^(?:#!?\/?)?([^?#]*)\??([^#]*)/.exec(location.hash);
  const [section, ...rest] = path.split("/");
  const name = new URLSearchParams(`name=${rest.join("/").replaceAll("+", "%2B")}`).get("name");
  const query = new URLSearchParams(queryText);
  const node = nodes.get(name);

  let page;
  if (node) page = nodePage(node, query);
  else if (section === "graph") page = graphPage(query);
  else if (section === "list" && Object.hasOwn(KINDS, name)) page = listPage(name);
  else if (section === "overview" || !section) page = overviewPage(name || undefined);
  else page = missingPage(name || section);

  const scrolled = path === shownPath ? main.scrollTop : 0;
  main.replaceChildren(page);
  main.scrollTop = scrolled;
  const wanted = query.has("tab") && scrolled ? [".tabs"] : [".detail", ".open"];
  for (const part of wanted) main.querySelector(part)?.scrollIntoView({ block: "nearest" });
  shownPath = path;
  document.title = node ? `${node.name} · ${project.name}` : project.name;
  document.body.classList.remove("menu-open");
  revealInSidebar(node);
}

function startTheme() {
  const root = document.documentElement;
  const storage = (use) => { try { return use(localStorage); } catch { return null; } }; // it may be off
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = storage((s) => s.getItem("theme")) ?? preferred;
  document.getElementById("theme").addEventListener("click", () => {
    root.dataset.theme = root.dataset.theme === "dark" ? "light" : "dark";
    storage((s) => s.setItem("theme", root.dataset.theme));
  });
}

document.getElementById("menu").addEventListener("click", () => document.body.classList.toggle("menu-open"));
addEventListener("hashchange", showPage);
startTheme();
buildSidebar();
startSearch();
showPage();

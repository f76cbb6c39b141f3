"""A node's code version: it changes with whatever can change the rows, and with nothing else."""

import re
from collections.abc import Iterator
from functools import cache
from hashlib import sha256
from typing import Any

import msgspec

from dbt_assets.core.node import Macro, Node
from dbt_assets.core.values import digest
from dbt_assets.graph.dag import reachable
from dbt_assets.graph.macro_calls import calls_in
from dbt_assets.templating.invocation import Invocation

# `begin` is often counted back from today, and changes no batch that exists.
_DESCRIPTIVE = {"meta", "tags", "docs", "group", "access", "persist_docs", "freshness", "begin"}
_VAR = re.compile(r"""\bvar\(\s*['"]([^'"]+)""")


def code_versions(invocation: Invocation) -> dict[str, str]:
    """By unique id. Macros are found in the text, as parsing does not take every branch."""
    macros, dag, versions = _Macros(invocation), invocation.dag, dict[str, str]()
    vars_in = cache(_VAR.findall)  # many nodes use the same macros
    for node in dag.nodes_in_order():
        if node.kind not in ("model", "seed", "snapshot", "function"):
            continue
        text = node.code_with_hooks
        used = macros.used_by(node, text)
        variables = invocation.project.vars_for(node.package)
        names = {name for source in (text, *used) for name in vars_in(source)}
        inlined = (p for p in dag.parents_of(node) if p.is_ephemeral or p.kind == "function")
        content = (
            node.code if node.kind != "seed" else seed_content(invocation, node),
            used,
            {name: variables.get(name) for name in names},
            row_affecting_config(node),
            sorted(versions[parent.unique_id] for parent in inlined),
        )
        encoded = msgspec.json.encode(content, enc_hook=str, order="sorted")
        versions[node.unique_id] = digest(encoded)[:16]
    return versions


def row_affecting_config(node: Node) -> dict[str, Any]:
    config = {k: v for k, v in node.config.items() if v is not None and k not in _DESCRIPTIVE}
    if node.typed_config.contract.get("enforced"):
        config["columns"] = [
            (name, column.get("data_type"), column.get("constraints"), column.get("quote"))
            for name, column in node.columns.items()
        ]
        config["constraints"] = node.details.get("constraints")
    return config


def seed_content(invocation: Invocation, node: Node) -> str:
    """A hash of the whole file. Its checksum ignores outer spaces, and all of a large file."""
    content = sha256()
    with (invocation.project.packages[node.package].root / node.file).open("rb") as file:
        while block := file.read(2**20):
            content.update(block)
    return content.hexdigest()


class _Macros:
    """The project's and its packages' macros. Built-in ones change only with dbt-assets itself."""

    def __init__(self, invocation: Invocation) -> None:
        index = invocation.macros
        self._named: dict[str, list[Macro]] = {}  # with their dispatched variants
        for macro in (macro for macro in index if macro.package not in index.built_in):
            prefix, _, name = macro.name.partition("__")
            name = name if prefix in index.prefixes else macro.name
            self._named.setdefault(name, []).append(macro)
        self._calls = {
            name: {called for macro in variants for called in self._called_in(macro.source)}
            for name, variants in self._named.items()
        }
        self._prefixes = index.prefixes
        self._sources: dict[frozenset[str], list[str]] = {}

    def used_by(self, node: Node, text: str) -> list[str]:
        implied = [
            *(unique_id.rpartition(".")[2] for unique_id in node.macros),
            *(f"materialization_{node.materialized}_{prefix}" for prefix in self._prefixes),
            f"get_incremental_{node.typed_config.incremental_strategy}_sql",
        ]
        names = frozenset([*self._called_in(text), *filter(self._named.__contains__, implied)])
        if names not in self._sources:
            reached = names | reachable(self._calls, names)
            self._sources[names] = sorted(m.source for name in reached for m in self._named[name])
        return self._sources[names]

    def _called_in(self, text: str) -> Iterator[str]:
        # Comments, filters and methods count too: leaving them out would change stored versions.
        called = (name.rpartition(".")[2] for _, name, _ in calls_in(text, in_comments=True))
        return filter(self._named.__contains__, called)

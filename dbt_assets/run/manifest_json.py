"""manifest.json, in dbt's published schema, which allows each kind of node its own keys only."""

from collections.abc import Iterable
from hashlib import md5
from typing import Any

from dbt_assets.core.events import Result
from dbt_assets.core.node import Doc, Macro
from dbt_assets.graph.macro_calls import MacroCalls
from dbt_assets.graph.named import read_selectors
from dbt_assets.graph.node_dict import SECTIONS, manifest_entry
from dbt_assets.run.artifacts import write_artifact
from dbt_assets.run.target_folder import TargetFolder
from dbt_assets.templating.invocation import Invocation


def write_manifest(invocation: Invocation, results: Iterable[Result] = ()) -> None:
    if not invocation.options.write_json:
        return
    manifest, engine, dag = invocation.manifest, invocation.engine, invocation.dag
    content: dict[str, Any] = {name: {} for name in ("nodes", "disabled", *SECTIONS.values())}
    groups: dict[str, list[str]] = {group.name: [] for group in manifest.of_kind("group")}
    for unique_id, node in manifest.nodes.items():
        content[SECTIONS.get(node.kind, "nodes")][unique_id] = manifest_entry(node, engine)
        if group := node.config.get("group"):
            groups.setdefault(group, []).append(unique_id)
    for node in manifest.disabled:
        content["disabled"].setdefault(node.unique_id, []).append(manifest_entry(node, engine))
    _add_compiled_code(invocation, content["nodes"], results)

    macros, project = invocation.macros, invocation.project
    calls = MacroCalls(macros.packages, project.name, macros.prefixes)
    content |= {
        "macros": {m.unique_id: _macro(m, calls, manifest.macro_properties) for m in macros},
        "docs": {entry["unique_id"]: entry for entry in map(_doc, manifest.docs)},
        "selectors": {name: found.written for name, found in read_selectors(project).items()},
        "parent_map": {k: v for k, v in dag.parents.items() if k not in content["groups"]},
        "child_map": {k: v for k, v in dag.children.items() if k not in content["groups"]},
        "group_map": groups,
        "metadata": {
            "project_name": project.name,
            "project_id": md5(project.name.encode(), usedforsecurity=False).hexdigest(),
            "adapter_type": engine.target.type,
            "quoting": engine.quote_policy,
            "send_anonymous_usage_stats": False,
        },
    }
    write_artifact(invocation, "manifest.json", "manifest/v12", content)


def _add_compiled_code(
    invocation: Invocation, entries: dict[str, Any], results: Iterable[Result]
) -> None:
    folder = TargetFolder(invocation.project)
    for result in results:
        entry = entries.get(result.node.unique_id)
        if entry and result.compiled_code is not None and result.node.kind != "seed":
            entry["compiled"], entry["compiled_code"] = True, result.compiled_code
            entry["compiled_path"] = folder.shown("compiled", result.node)


def _macro(macro: Macro, calls: MacroCalls, described: dict[str, dict[str, Any]]) -> dict[str, Any]:
    properties = described.get(macro.unique_id, {})
    return _resource("macro", macro) | {
        "macro_sql": macro.source,
        "depends_on": {"macros": calls.of_macro(macro)},
        "description": properties.get("description", ""),
        "meta": properties.get("meta") or {},
        "docs": properties.get("docs") or {"show": True, "node_color": None},
        "patch_path": properties.get("patch_path"),
        "arguments": [
            {key: argument[key] for key in ("name", "type", "description") if argument.get(key)}
            for argument in properties.get("arguments") or ()
        ],
    }


def _doc(doc: Doc) -> dict[str, Any]:
    return _resource("doc", doc) | {"block_contents": doc.text}


def _resource(kind: str, resource: Macro | Doc) -> dict[str, Any]:
    return {
        "resource_type": kind,
        "unique_id": f"{kind}.{resource.package}.{resource.name}",
        "name": resource.name,
        "package_name": resource.package,
        "path": resource.file,
        "original_file_path": resource.file,
    }

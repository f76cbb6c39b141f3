"""SQL functions' signatures. An overload's body has a file of its own, but is no node."""

from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from dbt_assets.core.errors import ProjectError, did_you_mean
from dbt_assets.core.files import checksum
from dbt_assets.core.node import Node
from dbt_assets.core.values import plain
from dbt_assets.core.yaml import YamlMap
from dbt_assets.parse.cache import Patch


def signatures(entry: YamlMap) -> dict[str, Any]:
    found = _signature(entry, entry)
    if overloads := entry.entries("overloads", named_by="defined_in"):
        found["overloads"] = [plain(other) | _signature(other, entry) for other in overloads]
    return found


def _signature(entry: YamlMap, function: YamlMap) -> dict[str, Any]:
    arguments = entry.entries("arguments")
    returns = entry.mapping("returns") or function.mapping("returns")
    for typed in (*arguments, returns):
        if not typed.get("data_type"):
            cause = f"The arguments and `returns` of {function['name']} each need a `data_type`."
            raise ProjectError(cause, typed.start)
    defaults = {"description": None, "default_value": None}
    return {"arguments": [defaults | plain(a) for a in arguments], "returns": plain(returns)}


def fold_overloads(drafts: list[Node], patches: Iterable[Patch]) -> list[Node]:
    """Move each overload's body into its function's patch."""
    files = {(node.package, node.name): node for node in drafts if node.kind == "function"}
    bodies: dict[str, list[Node]] = {}
    for patch in patches:
        package = patch.details.get("patch_path", "").partition(":")[0]
        for overload in patch.details.get("overloads", ()):
            name = overload["defined_in"]
            if (body := files.get((package, name))) is None:
                fix = did_you_mean(name, (name for _, name in files), "Add it to `functions/`.")
                raise ProjectError(f"There is no file for the overload '{name}'.", patch.where, fix)
            overload["raw_body"] = body.code
            bodies.setdefault(f"function.{package}.{patch.name}", []).append(body)
    folded = {body.unique_id for listed in bodies.values() for body in listed}
    return [
        replace(node, checksum=checksum(repr([n.code for n in (node, *bodies[node.unique_id])])))
        if node.unique_id in bodies
        else node
        for node in drafts
        if node.unique_id not in folded
    ]

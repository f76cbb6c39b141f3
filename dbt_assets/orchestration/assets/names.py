"""Dagster's names for dbt's nodes. No name that dbt allows stops a project from loading."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import dagster as dg

from dbt_assets.core.files import checksum
from dbt_assets.core.node import Node
from dbt_assets.core.values import as_list
from dbt_assets.orchestration.internals import RESERVED_NAMES

LONGEST_TAG = 63
_PRECEDENCE = ("model", "snapshot", "seed", "source", "exposure")


def dagster_meta(node: Node) -> Mapping[str, Any]:
    found = (node.config.get("meta") or {}).get("dagster")
    return found if isinstance(found, Mapping) else {}


def identifier(text: str, also: str = "") -> str:
    unaccented = (c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return re.sub(rf"[^A-Za-z0-9_{also}]", "_", "".join(unaccented)) or "_"


def tag(text: str) -> str:
    return identifier(text, ".-")[:LONGEST_TAG]


def owner(text: str) -> str:
    is_email = re.fullmatch(r"[\w.%+-]+@[A-Za-z0-9.-]+\.[A-Za-z]{2,7}", text, re.ASCII)
    return text if is_email else f"team:{identifier(text.removeprefix('team:'))}"


class Names:
    """Dagster names an op's inputs and outputs after keys, so those must all differ as well."""

    def __init__(self, nodes: Iterable[Node], root: str, prefix: Sequence[str]) -> None:
        self.keys: dict[str, dg.AssetKey] = {}
        self._taken = set(RESERVED_NAMES)
        owners: dict[dg.AssetKey, Node] = {}
        wanted = [(node, _wanted_path(node, prefix)) for node in nodes]
        wanted.sort(key=lambda entry: _claim(entry[0], entry[1], root))
        for node, path in wanted:
            key = dg.AssetKey([identifier(part, ".-") for part in path])
            if not _is_same_asset(node, owners.get(key)):
                suffixed = [*key.path[:-1], f"{key.path[-1]}_{checksum(node.unique_id)[:6]}"]
                choices = key, key.with_prefix(identifier(node.package)), dg.AssetKey(suffixed)
                key = next(key for key in choices if self._take(key.to_python_identifier()))
                owners[key] = node
            self.keys[node.unique_id] = key

    def check_key(self, asset: dg.AssetKey, name: str, unique_id: str) -> dg.AssetCheckKey:
        name = identifier(name)
        choices = name, f"{name}_{checksum(unique_id)[:6]}"
        start = asset.to_python_identifier()
        return dg.AssetCheckKey(asset, next(n for n in choices if self._take(f"{start}_{n}")))

    def _take(self, name: str) -> bool:
        is_free = name not in self._taken
        self._taken.add(name)
        return is_free


def _wanted_path(node: Node, prefix: Sequence[str]) -> list[str]:
    """The keys of dagster-dbt, so that a team that switches keeps its history."""
    if chosen := dagster_meta(node).get("asset_key"):
        return [part for given in as_list(chosen) for part in str(given).split("/")]
    if node.kind == "source":
        return [*prefix, node.details["source_name"], node.name]
    if node.kind == "exposure":
        return [*prefix, "exposures", node.name]
    if node.version:
        return [*prefix, str(node.alias)]
    return [*prefix, *map(str, as_list(node.config.get("schema") or None)), node.name]


def _claim(node: Node, path: list[str], root: str) -> tuple[object, ...]:
    """Who keeps a contested key. It does not depend on the order of files."""
    is_altered = any(identifier(part) != part for part in path)
    return _PRECEDENCE.index(node.kind), node.package != root, is_altered, node.unique_id


def _is_same_asset(node: Node, other: Node | None) -> bool:
    if other is None or node.kind != "source":
        return False
    same_table = (node.schema, node.alias) == (other.schema, other.alias)
    return "asset_key" in dagster_meta(node) or (other.kind == "source" and same_table)

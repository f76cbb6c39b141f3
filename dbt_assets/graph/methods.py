"""What each `method:value` of a selector matches."""

from collections.abc import Callable
from fnmatch import fnmatchcase
from itertools import accumulate
from posixpath import normpath
from typing import Any, get_args

from dbt_assets.core.errors import ProjectError, one_of
from dbt_assets.core.node import TESTS, Kind, Node
from dbt_assets.core.values import as_list

Method = Callable[[Node, str], bool]
_KINDS = get_args(Kind)


def has_wildcard(value: str) -> bool:
    return any(wildcard in value for wildcard in "*?[")


def names_of(node: Node) -> list[str]:
    """What selects the node with no method and no wildcard: its name, and each start of its fqn."""
    if node.kind in ("source", "group"):
        return []
    parts = ".".join(node.fqn).split(".")
    names = [node.name, *accumulate(parts, _dotted), *accumulate(parts[1:], _dotted)]
    if node.kind == "model" and node.version:
        return [*names, node.label, f"{node.name}_v{node.version}"]
    return [*names, node.label]


def _dotted(start: str, part: str) -> str:
    return f"{start}.{part}"


def _fqn(node: Node, value: str) -> bool:
    paths = ".".join(node.fqn), ".".join(node.fqn[1:])  # the package may be left out
    return node.kind != "source" and any(fnmatchcase(path, value) for path in paths)


def _path(node: Node, value: str) -> bool:
    pattern = normpath(value.replace("\\", "/"))
    files = node.where.path, node.details.get("patch_path", "").partition("://")[2]
    return pattern == "." or any(fnmatchcase(f"{file}/", f"{pattern}/*") for file in files)


def _file(node: Node, value: str) -> bool:
    name = node.file.rpartition("/")[2]
    return fnmatchcase(name, value) or fnmatchcase(name.rpartition(".")[0], value)


def _source(node: Node, value: str) -> bool:
    if node.kind != "source":
        return False
    pattern = {0: f"*.{value}.*", 1: f"*.{value}"}.get(value.count("."), value)
    return fnmatchcase(f"{node.package}.{node.label}", pattern)


def _named(kind: str) -> Method:
    def matches(node: Node, value: str) -> bool:
        pattern = value if "." in value else f"*.{value}"
        return node.kind == kind and fnmatchcase(f"{node.package}.{node.name}", pattern)

    return matches


def _resource_type(node: Node, value: str) -> bool:
    if value not in _KINDS:
        raise ProjectError(f"'resource_type:{value}' is not a selector.", fix=one_of(_KINDS))
    return node.kind == value


def _test_type(node: Node, value: str) -> bool:
    generic = node.is_generic_test
    matches = {
        "data": node.kind == "test",
        "generic": generic,
        "schema": generic,
        "singular": node.kind == "test" and not generic,
        "unit": node.kind == "unit_test",
    }
    return _choice(matches, "test_type", value)


def _test_name(node: Node, value: str) -> bool:
    name = node.details.get("test_metadata", {}).get("name", node.name)
    return node.kind in TESTS and fnmatchcase(name, value)


def _version(node: Node, value: str) -> bool:
    own, latest = version_key(node.version), version_key(node.details.get("latest_version"))
    matches = {
        "latest": own == latest,
        "prerelease": own > latest,
        "old": own < latest,
        "none": False,
    }
    found = _choice(matches, "version", value)
    return node.kind == "model" and (found if node.version else value == "none")


def version_key(version: object) -> tuple[float, str]:
    try:
        return float(str(version)), ""
    except ValueError:
        return float("inf"), str(version)


def _choice(matches: dict[str, bool], method: str, value: str) -> bool:
    if value not in matches:
        raise ProjectError(f"'{method}:{value}' is not a selector.", fix=one_of(matches))
    return matches[value]


def config_method(keys: list[str]) -> Method:
    def matches(node: Node, value: str) -> bool:
        found: Any = node.config
        for key in keys:
            found = found.get(key) if isinstance(found, dict) else None
        return any(_spelled_alike(item, value, keys) for item in as_list(found))

    return matches


def _spelled_alike(setting: object, value: str, keys: list[str]) -> bool:
    if isinstance(setting, bool) or keys == ["severity"]:
        return str(setting).lower() == value.lower()
    return str(setting) == value


METHODS: dict[str, Method] = {
    "fqn": _fqn,
    "path": _path,
    "file": _file,
    "source": _source,
    "test_type": _test_type,
    "test_name": _test_name,
    "version": _version,
    "tag": lambda node, value: any(fnmatchcase(tag, value) for tag in node.tags),
    "package": lambda node, value: fnmatchcase(node.package, value),
    "resource_type": _resource_type,
    "group": lambda node, value: any(
        fnmatchcase(g, value) for g in as_list(node.config.get("group"))
    ),
    "access": lambda node, value: node.kind == "model" and node.config["access"] == value,
    **{k: _named(k) for k in ("exposure", "metric", "semantic_model", "saved_query", "unit_test")},
    "function": _named("function"),
}

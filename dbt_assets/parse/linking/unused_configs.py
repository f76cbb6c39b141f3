"""Paths in dbt_project.yml that name no package, folder or file, and so configure nothing."""

from collections.abc import Iterable, Iterator

from dbt_assets.core.errors import ProjectError, did_you_mean
from dbt_assets.core.node import Node
from dbt_assets.core.yaml import YamlMap
from dbt_assets.project.config import DEFAULTS, sections_of
from dbt_assets.project.project import Project

Tree = dict[str, "Tree"]


def unused_config_paths(project: Project, nodes: Iterable[Node]) -> Iterator[ProjectError]:
    settings = project.root.settings
    trees: dict[str, Tree] = {
        section: {name: {} for name in project.packages}
        for kind in DEFAULTS
        for section in sections_of(kind)
        if isinstance(settings.get(section), YamlMap)
    }
    for node in nodes:
        for section in sections_of(node.kind):
            if level := trees.get(section):
                for step in node.fqn:
                    level = level.setdefault(step, {})
    for section, tree in trees.items():
        yield from _unused(settings[section], tree, section)


def _unused(level: YamlMap, tree: Tree, path: str) -> Iterator[ProjectError]:
    for key, value in level.items():
        if not isinstance(value, YamlMap) or str(key).startswith("+") or not value:
            continue
        if str(key) in tree:
            yield from _unused(value, tree[str(key)], f"{path}.{key}")
        elif key not in DEFAULTS["model"]:
            fix = did_you_mean(str(key), tree, "Start with the project's name, then its folders.")
            cause = f"The config path {path}.{key} matches nothing, so it has no effect."
            yield ProjectError(cause, level.where(key), fix)

"""The kinds of incremental model that a partition means different things to."""

from functools import cached_property

from dbt_assets.core.node import Node
from dbt_assets.core.relation import Relation
from dbt_assets.materializations.build import Build
from dbt_assets.orchestration.project import DbtProject
from dbt_assets.templating.adapter import STRATEGIES


def is_windowed(project: DbtProject, node: Node) -> bool:
    names = project.settings_of(node).window_vars
    return bool(names) and project.is_partitioned(node) and not node.is_microbatch


def only_appends(node: Node) -> bool:
    """A strategy of the project's own may do anything."""
    strategy = node.config["incremental_strategy"]
    lacks_key = strategy in (None, *STRATEGIES) and not node.config["unique_key"]
    return strategy == "append" or lacks_key


def is_never_refreshed(node: Node) -> bool:
    return node.config.get("full_refresh") is False


class ClassicModels:
    """With a watermark, they pass for good over rows that reach their parents out of order."""

    def __init__(self, project: DbtProject) -> None:
        self._project = project

    @cached_property
    def ancestors(self) -> set[str]:
        return self._project.parsed.dag.ancestors(self._all)

    def tables_below(self, build: Build) -> list[Relation]:
        """Those that exist, and that this run does not make afresh."""
        project, invocation = self._project, build.scope.invocation
        below = self._all & project.parsed.dag.descendants([build.node.unique_id])
        refreshed = invocation.selected if invocation.options.full_refresh else set()
        tables = (
            build.engine.catalog.get(build.engine.relation_of(node))
            for node in map(project.nodes.__getitem__, sorted(below))
            if node.unique_id not in refreshed or is_never_refreshed(node)
        )
        return [table for table in tables if table]

    @cached_property
    def _all(self) -> set[str]:
        return {
            node.unique_id
            for node in self._project.nodes.values()
            if node.materialized == "incremental"
            and not (node.is_microbatch or is_windowed(self._project, node))
        }

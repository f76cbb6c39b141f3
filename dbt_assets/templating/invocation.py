"""Everything that the nodes of one command, or of one Dagster run, share."""

import os
import threading
from collections.abc import Iterable, Set
from dataclasses import dataclass, fields, replace
from datetime import datetime
from functools import cached_property
from types import SimpleNamespace
from typing import Any
from uuid import uuid4

from dbt_assets.core.errors import errors_at
from dbt_assets.core.events import Message, Notifier, Notify
from dbt_assets.core.manifest import Manifest
from dbt_assets.core.node import Node
from dbt_assets.core.options import Options
from dbt_assets.core.relation import Relation
from dbt_assets.core.time import now
from dbt_assets.core.warning_rules import WarningRules
from dbt_assets.engines import engine_for
from dbt_assets.engines.engine import Engine
from dbt_assets.graph.dag import Dag
from dbt_assets.graph.node_dict import SECTIONS, manifest_entry
from dbt_assets.jinja.environment import keep_compiled_code_in
from dbt_assets.project.project import Project, ProjectFile, ProjectSpec
from dbt_assets.templating.macros import MacroIndex
from dbt_assets.templating.relations import Relations

METADATA_PREFIX = "DBT_ENV_CUSTOM_ENV_"
_FLAG_DEFAULTS: dict[str, Any] = {
    **dict.fromkeys(("introspect", "partial_parse", "use_colors", "write_json"), True),
    **dict.fromkeys(("debug", "quiet", "send_anonymous_usage_stats", "warn_error"), False),
    "indirect_selection": "eager",
    "log_format": "default",
}


@dataclass(frozen=True, eq=False)
class UnparsedInvocation:
    """An invocation before it has nodes: all that parsing needs."""

    options: Options
    project: Project
    engine: Engine
    macros: MacroIndex
    notify: Notifier
    id: str
    started_at: datetime
    cancellation: threading.Event
    warned_once: set[str]

    @staticmethod
    def start(spec: ProjectSpec, options: Options, notify: Notify) -> "UnparsedInvocation":
        started_at, notifier, file = now(), Notifier(notify), ProjectFile(spec)
        engine = engine_for(file.target(), notifier, options.waits_for_database)
        threads = options.threads or engine.target.threads
        project = Project(file, engine.target_values() | {"threads": threads})
        if quoting := project.root.settings.mapping("quoting"):  # it may depend on `target`
            with errors_at(quoting.where()):
                engine = engine.with_quoting(quoting)
        keep_compiled_code_in(project.code_path)
        macros = MacroIndex(project, engine.dialect.macros)
        shared = str(uuid4()), started_at, threading.Event(), set[str]()
        return UnparsedInvocation(options, project, engine, macros, notifier, *shared)

    def parsed_as(self, manifest: Manifest) -> "Invocation":
        own = {field.name: getattr(self, field.name) for field in fields(UnparsedInvocation)}
        dag, relations = Dag(manifest.nodes), Relations(self.engine)
        return Invocation(**own, manifest=manifest, dag=dag, relations=relations)

    def warn(self, text: str, name: str) -> None:
        self.warning_rules.apply(Message("warn", text, name), self.notify)

    @property
    def threads(self) -> int:
        return int(self.project.target["threads"])

    @property
    def cancelled(self) -> bool:
        return self.cancellation.is_set()

    @cached_property
    def warning_rules(self) -> WarningRules:
        return WarningRules.of(self.options, self.project.flags)

    @cached_property
    def flags(self) -> SimpleNamespace:
        options = self.options
        values = _FLAG_DEFAULTS | self.project.flags | options.args
        values |= {
            "which": options.which,
            "full_refresh": options.full_refresh,
            "fail_fast": options.fail_fast,
            "store_failures": options.store_failures,
            "empty": options.empty,
        }
        return SimpleNamespace(**{name.upper(): value for name, value in values.items()})

    @cached_property
    def args(self) -> dict[str, Any]:
        return {"which": self.options.which, "vars": self.project.spec.vars} | self.options.args

    @cached_property
    def metadata_envs(self) -> dict[str, str]:
        marked = (name for name in os.environ if name.startswith(METADATA_PREFIX))
        return {name.removeprefix(METADATA_PREFIX): os.environ[name] for name in marked}


@dataclass(frozen=True, eq=False)
class Invocation(UnparsedInvocation):
    manifest: Manifest
    dag: Dag
    relations: Relations
    selected: Set[str] = frozenset()
    without_window: "Invocation | None" = None  # if this one has a model's window variables

    def selecting(self, selected: Iterable[str]) -> "Invocation":
        return replace(self, selected=frozenset(selected))

    @cached_property
    def ephemeral_ctes(self) -> dict[str, dict[str, str]]:
        """The CTEs of each ephemeral model that has been rendered, by its unique id."""
        return {}

    @cached_property
    def below_snapshots(self) -> set[str]:
        snapshots = [node.unique_id for node in self.manifest.of_kind("snapshot")]
        return self.dag.descendants(snapshots)

    def sources_at(self, relation: Relation) -> list[Node]:
        return self._sources_by_place.get(self._place(relation), [])

    @cached_property
    def _sources_by_place(self) -> dict[str, list[Node]]:
        found: dict[str, list[Node]] = {}
        for source in self.manifest.of_kind("source"):
            found.setdefault(self._place(self.engine.relation_of(source)), []).append(source)
        return found

    def _place(self, relation: Relation) -> str:
        unquoted = relation.render().translate(str.maketrans("", "", f'"{relation.quotes}'))
        return self.engine.stored_name(unquoted, True)

    @cached_property
    def graph(self) -> dict[str, dict[str, Any]]:
        """One value for the whole run: packages keep their own state in it."""
        sections: dict[str, dict[str, Any]] = {name: {} for name in ("nodes", *SECTIONS.values())}
        for unique_id, node in self.manifest.nodes.items():
            section = sections[SECTIONS.get(node.kind, "nodes")]
            section[unique_id] = manifest_entry(node, self.engine)
        return sections

"""A parsed dbt project with its orchestration settings, before anything is made of it."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cached_property
from typing import Any

import dagster as dg
from msgspec.structs import replace

from dbt_assets.core.errors import ProjectError, closest
from dbt_assets.core.events import Message
from dbt_assets.core.node import REFABLE, Node
from dbt_assets.core.options import EXTRA_FLAGS, Options
from dbt_assets.orchestration.assets.names import RESERVED_NAMES, dagster_meta, identifier
from dbt_assets.orchestration.settings import (
    STATE_KEYS,
    AssetSettings,
    Job,
    Selection,
    read_settings,
    reading,
)
from dbt_assets.orchestration.settings.selections import Selections
from dbt_assets.orchestration.state import state_folder
from dbt_assets.project.project import ProjectSpec
from dbt_assets.run.load import load
from dbt_assets.templating.invocation import Invocation, UnparsedInvocation

ASSET_KINDS = (*REFABLE, "source", "exposure")
DEFAULT_CRON = "0 6 * * *"
NEAR_MISS = 0.93  # `failing_row` is one, and `owner` is not
_UNSET = AssetSettings()
_TRANSLATED = ("group", "owners", "asset_key")  # under `meta.dagster`, the translator reads these


def log(message: Message) -> None:
    if message.level == "warn":
        dg.get_dagster_logger().warning(message.text)


class ParsedProject:
    def __init__(
        self, spec: ProjectSpec, settings: Mapping[str, Any], notify: Callable[[Message], None]
    ) -> None:
        self.spec = spec = _anchored(spec)
        self.project_dir = spec.project_dir
        self.notify = notify
        self.parsed = load(spec, Options(), notify)
        self.target = self.parsed.engine.target.name
        self.nodes = self.parsed.manifest.nodes
        self.settings = read_settings(spec.project_dir, settings)
        name = self.settings.name or identifier(self.parsed.project.name)
        self.name = f"{name}_project" if name in RESERVED_NAMES else name

        self.selections = Selections(
            self.parsed, lambda: state_folder(self.parsed.project, self.settings.state)
        )
        self.included = self.select(self.settings)
        self._own_settings = self._read_own_settings()
        self.asset_nodes: dict[str, Node] = {}  # parents first
        self._upstream: dict[str, list[Node]] = {}
        for node in map(self.nodes.__getitem__, self.parsed.dag.order):
            self._upstream[node.unique_id] = self._through_inlined(node)
            if node.kind in ASSET_KINDS and not node.is_ephemeral:
                self.asset_nodes[node.unique_id] = node

    def select(self, selection: Selection) -> set[str]:
        return self.selections.select(selection)

    def upstream(self, node: Node) -> list[Node]:
        """The assets that a node reads, through ephemeral models and functions."""
        return self._upstream[node.unique_id]

    def settings_of(self, node: Node) -> AssetSettings:
        return self._own_settings.get(node.unique_id, _UNSET)

    def failing_rows(self, node: Node) -> int:
        """How many of its rows may be shown: the least that it or one of its parents allows."""
        above = [node, *map(self.nodes.__getitem__, node.parents), *self.upstream(node)]
        limits = (self.settings_of(found).failing_rows for found in above)
        return min((n for n in limits if n is not None), default=self.settings.failing_rows)

    @cached_property
    def jobs(self) -> list[Job]:
        """The first is the whole project's."""
        whole = self.settings.schedule
        if whole.select or whole.exclude or whole.selector:
            cause = "`schedule` is for the whole project, and takes no selection."
            raise ProjectError(cause, whole.where, "Add an entry under `jobs` instead.")
        whole = replace(
            whole,
            name=whole.name or f"build_{self.name}",
            cron=whole.cron or DEFAULT_CRON,
            description=whole.description or "Builds and tests the whole project.",
        )
        return [whole, *self.settings.jobs]

    def config_of(self, job: Job) -> dict[str, Any]:
        """The config of a job's runs. It has no nulls, which the Launchpad would hide."""
        config = {
            "full_refresh": job.full_refresh,
            "vars": job.vars,
            "threads": job.threads or self.parsed.threads,
            "test_sources": True,
            "select": "",
            "exclude": "",
        }
        if self.selections.needs_state(job):  # which may have changed by the time of a run
            config |= {"select": " ".join(job.included), "exclude": " ".join(job.exclude)}
        flags = {name: self.parsed.project.flags.get(name) is True for name in EXTRA_FLAGS}
        for name, default in (flags | STATE_KEYS).items():
            choices = getattr(job, name), getattr(self.settings, name), default
            config[name] = next(choice for choice in choices if choice is not None)
        return config

    @contextmanager
    def connected(self, wait: bool = True) -> Iterator[Invocation]:
        """The project as it was parsed, with connections of its own."""
        unparsed = UnparsedInvocation.start(self.spec, Options(waits_for_database=wait), log)
        invocation = unparsed.parsed_as(self.parsed.manifest)
        with closing(invocation.engine):
            yield invocation

    def _through_inlined(self, node: Node) -> list[Node]:
        found = {
            asset.unique_id: asset
            for parent in node.parents
            for asset in (
                [self.nodes[parent]] if parent in self.asset_nodes else self._upstream[parent]
            )
        }
        return list(found.values())

    def _read_own_settings(self) -> dict[str, AssetSettings]:
        """Later entries under `assets` win over earlier ones, and `meta.dagster` over them all."""
        found: dict[str, AssetSettings] = {}

        def apply(unique_ids: Collection[str], layer: AssetSettings) -> None:
            values = {name: getattr(layer, name) for name in reading.keys_of(AssetSettings)}
            given = {name: value for name, value in values.items() if value is not None}
            for unique_id in unique_ids:
                old = found.get(unique_id, _UNSET)
                places = old.places | layer.places
                found[unique_id] = replace(old, places=places, **given)

        for rule in self.settings.assets:
            apply(self.select(rule.selection), rule)
        for unique_id, node in self.nodes.items():
            if meta := dagster_meta(node.config):
                ours = _in_our_terms(meta, self.settings.has_own_defaults)
                apply([unique_id], reading.read(AssetSettings, ours, where=node.where))
                left = {name.removeprefix("asset_"): None for name in _TRANSLATED if meta.get(name)}
                found[unique_id] = replace(found[unique_id], **left)
        return found


def _anchored(spec: ProjectSpec) -> ProjectSpec:
    """Runs and sensors may start in another working directory."""
    profiles_dir = spec.profiles_dir and spec.profiles_dir.resolve()
    return replace(spec, project_dir=spec.project_dir.resolve(), profiles_dir=profiles_dir)


def _in_our_terms(meta: Mapping[str, Any], reads_policies: bool) -> dict[str, Any]:
    """Our keys and their near misses. Teams keep others there, for their translators."""
    ours = [name for name in reading.keys_of(AssetSettings) if name != "key"]
    found = {key: value for key, value in meta.items() if closest(str(key), ours, NEAR_MISS)}
    if not reads_policies:  # a translator may give these names a meaning of its own
        return {
            key: value for key, value in found.items() if key not in ("partitions", "freshness")
        }
    policy = meta.get("auto_materialize_policy")
    if isinstance(policy, Mapping) and policy.get("type") == "eager":
        found.setdefault("automation", "eager")
    policy = meta.get("freshness_policy")
    if isinstance(policy, Mapping) and (lag := policy.get("maximum_lag_minutes")):
        deadline = {
            "cron": policy.get("cron_schedule"),
            "timezone": policy.get("cron_schedule_timezone"),
        }
        found.setdefault("freshness", {"fail_after": f"{lag} minutes", **deadline})
    return found

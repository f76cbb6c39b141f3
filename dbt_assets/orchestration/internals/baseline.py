"""Running and reporting through Dagster's public API, which works on any version."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import dagster as dg

from dbt_assets.core.time import Window, joined
from dbt_assets.orchestration.partitions import Calendar
from dbt_assets.orchestration.tags import KEY_TAGS

EntityKey = dg.AssetKey | dg.AssetCheckKey


class Statuses(NamedTuple):
    """A partition that was built may since have failed, or be running again."""

    built: list[Window]
    failed: list[Window]
    running: list[Window]


class Events:
    """Makes the events by which one step reports what it has built and checked."""

    def __init__(self, context: dg.AssetExecutionContext, unbuilt: set[dg.AssetKey]) -> None:
        """`unbuilt` are the assets that the step checks without building them."""
        self.context = context
        self._assets = context.selected_asset_keys
        self._checks = context.selected_asset_check_keys
        self._specs = context.assets_def.specs_by_key
        self._definitions = {self._specs[key].partitions_def for key in self._assets} - {None}

    def history(self, key: dg.AssetKey, partitions: Sequence[str]) -> Iterator[Any]:
        """Mark many past partitions as built, with nothing more to say of them."""
        return (dg.AssetMaterialization(key, partition=partition) for partition in partitions)

    def materializations(
        self, spec: dg.AssetSpec, event: dg.AssetMaterialization, partitions: Sequence[str | None]
    ) -> Iterator[Any]:
        """The event for each partition. Only a result gets data versions and starts later steps."""
        own = self._partitions_of_result(spec)
        is_result = bool(own) and own <= set(partitions)
        for partition in partitions:
            if not (is_result and partition in own):
                found = event.metadata if partition == partitions[-1] else None
                yield copy_for(event, partition, found, event.tags)
        if is_result:  # which has no description
            note = {"note": event.description} if event.description else {}
            yield dg.MaterializeResult(
                asset_key=spec.key, metadata={**event.metadata, **note}, tags=event.tags
            )

    def evaluation(self, found: dg.AssetCheckEvaluation) -> Any:
        if found.asset_check_key not in self._checks or len(self._definitions) > 1:
            return found
        return dg.AssetCheckResult(**verdict_of(found))

    def outputs(self, sound: Collection[EntityKey]) -> Iterator[Any]:
        """Start the later steps that wait only for these assets and checks, as results do."""
        return iter(())

    def _partitions_of_result(self, spec: dg.AssetSpec) -> set[str | None]:
        """The partitions that Dagster would mark for a result. With none, it takes no result."""
        if spec.key not in self._assets or len(self._definitions) > 1:
            return set()
        if spec.partitions_def is None:
            return {None}
        is_keyed = KEY_TAGS & self.context.run.tags.keys()
        return {*self.context.partition_keys} if is_keyed and self._definitions else set()


def verdict_of(found: dg.AssetCheckEvaluation) -> dict[str, Any]:
    names = ("asset_key", "check_name", "passed", "metadata", "severity", "description")
    return {name: getattr(found, name) for name in names}


def copy_for(
    event: dg.AssetMaterialization, partition: str | None, metadata: Any, tags: Any
) -> dg.AssetMaterialization:
    return dg.AssetMaterialization(event.asset_key, event.description, metadata, partition, tags)


class Baseline:
    """Where the public API cannot do a thing, the method does nothing."""

    events = Events
    records_selection = False  # whether `execute` can
    corrects_plans = False  # whether `unplan` can

    def execute(
        self,
        job: dg.JobDefinition,
        instance: dg.DagsterInstance,
        run_config: Mapping[str, Any],
        tags: Mapping[str, str],
        selection: frozenset[dg.AssetKey] | None,
    ) -> dg.ExecuteInProcessResult:
        """Run the job in this process. `selection` is its assets, if it is part of a larger one."""
        return job.execute_in_process(run_config, instance, raise_on_error=False, tags=tags)

    def statuses(
        self, instance: dg.DagsterInstance, key: dg.AssetKey, calendar: Calendar
    ) -> Statuses:
        definition = calendar.definition
        found = instance.get_status_by_partition(key, definition.get_partition_keys(), definition)

        def spans(wanted: str) -> list[Window]:
            keys = (
                name for name, status in (found or {}).items() if status and status.name == wanted
            )
            return joined(calendar.window(name, name) for name in keys)

        return Statuses(spans("MATERIALIZED"), spans("FAILED"), spans("IN_PROGRESS"))

    def store_history(
        self, instance: dg.DagsterInstance, key: dg.AssetKey, partitions: Sequence[str]
    ) -> None:
        """Mark the partitions as built, outside any run."""
        for partition in partitions:
            instance.report_runless_asset_event(dg.AssetMaterialization(key, partition=partition))

    def faster_home(self, home: Path, config: dict[str, Any]) -> Path:
        """The folder to use as `$DAGSTER_HOME` for the instance that has these settings."""
        return home

    def pooling(self, instance: dg.DagsterInstance) -> AbstractContextManager[None]:
        """Meanwhile, read and write events faster."""
        return nullcontext()

    def running(
        self, instance: dg.DagsterInstance, run_id: str, unevaluated: Collection[dg.AssetCheckKey]
    ) -> AbstractContextManager[None]:
        """Around a step. At its end, the checks that are still `unevaluated` show as skipped."""
        return nullcontext()

    def keep_failures_local(self) -> None:
        """From now on, start our steps and those below them whatever else has failed."""

    def missing_inputs(self, context: dg.AssetExecutionContext) -> dict[dg.AssetKey, bool]:
        """The parents that earlier steps have not passed on, and whether that was by a failure."""
        return {}

    def plan_partition(
        self, context: dg.AssetExecutionContext, key: dg.AssetKey, partition: str
    ) -> None:
        """Add a partition to the run's plan, so that it turns red if the run fails."""

    def unplan(
        self,
        context: dg.AssetExecutionContext,
        partitions: Mapping[dg.AssetKey, Collection[str | None]],
    ) -> None:
        """Take these partitions out of the run's plan. `None` is that of an unpartitioned asset."""

    def unplan_checks(
        self, context: dg.AssetExecutionContext, keys: Collection[dg.AssetCheckKey]
    ) -> None:
        """Take these checks out of the run's plan, so that their last results go on showing."""

    def count_by_asset(
        self,
        context: dg.AssetExecutionContext,
        tries: Sequence[dg.DagsterRun],
        run_config: Mapping[str, Any],
        has_failed: bool,
    ) -> None:
        """Have a job's backfill that failed count its partitions, and not its runs."""


def checks_of_run(context: dg.AssetExecutionContext) -> set[dg.AssetCheckKey]:
    """The checks that the run has selected, in this step and in any other."""
    definitions = context.job_def.asset_layer.asset_graph.assets_defs
    return {key for found in definitions if found.is_executable for key in found.check_keys}


def last_evaluations(
    instance: dg.DagsterInstance, keys: Sequence[dg.AssetCheckKey]
) -> list[dg.AssetCheckEvaluation]:
    """The last result of each check that has one. Dagster+ has this call, but no check history."""
    summaries = instance.event_log_storage.get_asset_check_summary_records(keys) if keys else {}
    records = (summary.last_completed_check_execution_record for summary in summaries.values())
    events = (record.event.dagster_event for record in records if record and record.event)
    return [event.asset_check_evaluation_data for event in events if event]

"""Plain events with the data versions and pointers that Dagster would give to results.

A `MaterializeResult` costs time in the square of the step's size.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import dagster as dg
from dagster._core.definitions import data_version
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationTargetMaterializationData,
)
from dagster._core.execution.plan.outputs import StepOutputData, StepOutputHandle

from dbt_assets.orchestration.internals.baseline import EntityKey, Events, copy_for, verdict_of
from dbt_assets.orchestration.internals.event_log import Pointer, PooledEventLog, store_history
from dbt_assets.orchestration.tags import CODE_VERSION_TAG


class PlainEvents(Events):
    def __init__(self, context: dg.AssetExecutionContext, unbuilt: set[dg.AssetKey]) -> None:
        super().__init__(context, unbuilt)
        self._step = context.get_step_execution_context()
        self._instance = context.instance
        self._versions: dict[dg.AssetKey, dg.DataVersion] = {}  # of what this step has built
        self._latest: dict[dg.AssetKey, dg.EventLogRecord | None] = {}
        self._unread = set(unbuilt)

    def history(self, key: dg.AssetKey, partitions: Sequence[str]) -> Iterator[Any]:
        """Store them in bulk, which is many times cheaper than yielding them."""
        store_history(self._instance, key, partitions)
        return iter(())

    def materializations(
        self, spec: dg.AssetSpec, event: dg.AssetMaterialization, partitions: Sequence[str | None]
    ) -> Iterator[Any]:
        own = dict(event.tags or {})
        tags = self._tags(spec, own[CODE_VERSION_TAG]) | own
        for partition in partitions:
            # Pages show the last event, and the others need not repeat the SQL.
            yield copy_for(
                event, partition, event.metadata if partition == partitions[-1] else None, tags
            )
        self._unread.add(spec.key)

    def evaluation(self, found: dg.AssetCheckEvaluation) -> Any:
        target = self._target(found.asset_key)
        return dg.AssetCheckEvaluation(
            **verdict_of(found), blocking=found.blocking, target_materialization_data=target
        )

    def outputs(self, sound: Collection[EntityKey]) -> Iterator[Any]:
        step, keys = self._step, self.context.assets_def.entity_keys_by_output_name
        awaited = {
            handle.output_name
            for later in step.execution_plan.steps
            for step_input in later.step_inputs
            for handle in step_input.get_step_output_handle_dependencies()
            if handle.step_key == step.step.key
        }
        for name in sorted(awaited):
            if keys.get(name) in sound:
                output = StepOutputData(StepOutputHandle(step.step.key, name))
                yield dg.DagsterEvent.step_output_event(step, output)
        # Else Dagster would log every check's name as missing, though each has been evaluated.
        step.log.addFilter(lambda record: "did not yield or return expected" not in str(record.msg))

    def _tags(self, spec: dg.AssetSpec, code_version: str) -> dict[str, str]:
        """For a materialization, whose parents have been reported."""
        inputs = {dep.asset_key: self._input(dep.asset_key) for dep in spec.deps}
        version = self._versions[spec.key] = data_version.compute_logical_data_version(
            code_version, {key: version for key, (version, _) in inputs.items()}
        )
        found = {data_version.DATA_VERSION_TAG: version.value}
        for key, (version, pointer) in inputs.items():
            found[data_version.get_input_data_version_tag(key)] = version.value
            found[data_version.get_input_event_pointer_tag(key)] = str(
                pointer or data_version.NULL_EVENT_POINTER
            )
        return found

    def _target(self, key: dg.AssetKey) -> AssetCheckEvaluationTargetMaterializationData | None:
        """The materialization that a check has looked at."""
        pointer = self._pointer(key)
        return pointer and AssetCheckEvaluationTargetMaterializationData(**pointer._asdict())

    def _pointer(self, key: dg.AssetKey) -> Pointer | None:
        """The asset's last materialization. Our own event log need not read back this step's."""
        storage = self._instance.event_log_storage
        if key in self._versions and isinstance(storage, PooledEventLog):
            known = storage.materialized.get(key.to_string())
            if known and known.run_id == self._step.run_id:
                return known
        record = self._record(key)
        return record and Pointer(record.storage_id, record.run_id, record.timestamp)

    def _input(self, key: dg.AssetKey) -> tuple[dg.DataVersion, int | None]:
        if key in self._versions:
            pointer = self._pointer(key)
            return self._versions[key], pointer.storage_id if pointer else None
        if len(self._definitions) > 1:  # Dagster then cannot tell which partitions were read
            record = self._record(key)
            last = record and data_version.extract_data_version_from_entry(record.event_log_entry)
            return last or data_version.DEFAULT_DATA_VERSION, record.storage_id if record else None
        known = self._step.maybe_fetch_and_get_input_asset_version_info(key)
        version = known.data_version if known else None
        return version or data_version.DEFAULT_DATA_VERSION, known.storage_id if known else None

    def _record(self, key: dg.AssetKey) -> dg.EventLogRecord | None:
        if key not in self._latest:
            self._unread.add(key)
        if key in self._unread:  # one query serves all that were stored since the last
            self._latest |= dict.fromkeys(self._unread)
            for record in self._instance.get_asset_records(list(self._unread)):
                entry = record.asset_entry
                self._latest[entry.asset_key] = entry.last_materialization_record
            self._unread.clear()
        return self._latest.get(key)

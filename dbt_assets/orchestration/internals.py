"""All that relies on Dagster's private modules. tests/orchestration/test_internals.py guards it."""

import logging
import sqlite3
import threading
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import dagster as dg
import sqlalchemy
from dagster._core.definitions import data_version
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationTargetMaterializationData,
)
from dagster._core.definitions.job_base import InMemoryJob
from dagster._core.definitions.utils import DISALLOWED_NAMES
from dagster._core.events import AssetMaterializationPlannedData
from dagster._core.execution.execute_in_process import core_execute_in_process
from dagster._core.execution.plan.outputs import StepOutputData, StepOutputHandle
from dagster._core.storage import tags
from dagster._core.storage.event_log.sqlite.sqlite_event_log import (
    INDEX_SHARD_NAME,
    SqliteEventLogStorage,
)
from dagster._core.storage.sqlite import SQLITE_BUSY_TIMEOUT_SECONDS
from dagster._utils.schedules import is_valid_cron_string
from dagster._utils.warnings import disable_dagster_warnings

EntityKey = dg.AssetKey | dg.AssetCheckKey
Row = dict[str, Any]

RESERVED_NAMES = frozenset(DISALLOWED_NAMES)
PARTITION_TAG = tags.PARTITION_NAME_TAG
RANGE_TAGS = tags.ASSET_PARTITION_RANGE_START_TAG, tags.ASSET_PARTITION_RANGE_END_TAG
REPOSITORY_TAG = tags.REPOSITORY_LABEL_TAG
WILL_RETRY_TAG = tags.WILL_RETRY_TAG
STEP_RETRY_TAG = tags.RESUME_RETRY_TAG
ASSET_RETRY_TAG = tags.ASSET_RESUME_RETRY_TAG

# Links to source files and an asset's own resources are beta, which users can do nothing about.
without_warnings = disable_dagster_warnings

_TYPES = dg.DagsterEventType
_PARTIAL = "-partial"
_TABLES_THEN_INDEXES = (
    "select sql from sqlite_master where name not like 'sqlite%' order by type desc"
)


def is_cron(text: str) -> bool:
    return is_valid_cron_string(text)


def assume_partition(run: dg.DagsterRun, key: str) -> None:
    """Without a key, Dagster fails a step before it starts if it has a partitioned parent."""
    if not {PARTITION_TAG, *RANGE_TAGS} & run.tags.keys():
        run.tags[PARTITION_TAG] = key  # type: ignore[index]  # for this process alone


def execute(
    job: dg.JobDefinition,
    instance: dg.DagsterInstance,
    run_config: Mapping[str, Any],
    run_tags: Mapping[str, str],
) -> dg.ExecuteInProcessResult:
    """`execute_in_process` builds the job a second time, and drops its selection of checks."""
    selection = frozenset(job.asset_selection) if job.asset_selection else None
    return core_execute_in_process(
        run_config, InMemoryJob(job), instance, False, False, run_tags, asset_selection=selection
    )


def as_partial(event_tags: Mapping[str, str]) -> dict[str, str]:
    """For a partition that has not ended. Of an event's tags, Dagster indexes only this one."""
    name = data_version.DATA_VERSION_TAG
    return {**event_tags, name: event_tags[name] + _PARTIAL}


def partial_partitions(instance: dg.DagsterInstance, key: dg.AssetKey) -> set[str]:
    """Those that were last built before they had ended."""
    name, storage = data_version.DATA_VERSION_TAG, instance.event_log_storage
    latest = storage.get_latest_tags_by_partition(key, _TYPES.ASSET_MATERIALIZATION, [name])
    return {partition for partition, found in latest.items() if found[name].endswith(_PARTIAL)}


def plan_partition(context: dg.AssetExecutionContext, key: dg.AssetKey, partition: str) -> None:
    """A partition turns red only if a run that failed had planned it."""
    event = dg.DagsterEvent.build_asset_materialization_planned_event(
        context.job_name,
        context.get_step_execution_context().step.key,
        AssetMaterializationPlannedData(key, partition),
    )
    context.instance.report_dagster_event(event, context.run.run_id, logging.DEBUG)


class Provenance:
    """The versions and pointers that Dagster gives to results, for the events of one step.

    A `MaterializeResult` costs time in the square of the step's size, so we yield plain events.
    """

    def __init__(self, context: dg.AssetExecutionContext) -> None:
        self._step = context.get_step_execution_context()
        self._instance = context.instance
        self._versions: dict[dg.AssetKey, dg.DataVersion] = {}  # of what this step has built
        self._latest: dict[dg.AssetKey, dg.EventLogRecord | None] = {}
        self._unread = {key.asset_key for key in context.selected_asset_check_keys}
        self._unread -= context.selected_asset_keys

    def tags(self, spec: dg.AssetSpec) -> dict[str, str]:
        """For a materialization, whose parents have been reported."""
        inputs = {dep.asset_key: self._input(dep.asset_key) for dep in spec.deps}
        version = self._versions[spec.key] = data_version.compute_logical_data_version(
            str(spec.code_version), {key: version for key, (version, _) in inputs.items()}
        )
        found = {
            data_version.CODE_VERSION_TAG: str(spec.code_version),
            data_version.DATA_VERSION_TAG: version.value,
        }
        for key, (version, pointer) in inputs.items():
            found[data_version.get_input_data_version_tag(key)] = version.value
            found[data_version.get_input_event_pointer_tag(key)] = str(
                pointer or data_version.NULL_EVENT_POINTER
            )
        return found

    def stored(self, key: dg.AssetKey) -> None:
        self._unread.add(key)

    def target(self, key: dg.AssetKey) -> AssetCheckEvaluationTargetMaterializationData | None:
        """The materialization that a check has looked at."""
        if (record := self._record(key)) is None:
            return None
        return AssetCheckEvaluationTargetMaterializationData(
            storage_id=record.storage_id, run_id=record.run_id, timestamp=record.timestamp
        )

    def _input(self, key: dg.AssetKey) -> tuple[dg.DataVersion, int | None]:
        if key in self._versions:
            record = self._record(key)
            return self._versions[key], record.storage_id if record else None
        known = self._step.maybe_fetch_and_get_input_asset_version_info(key)
        version = known.data_version if known else None
        return version or data_version.DEFAULT_DATA_VERSION, known.storage_id if known else None

    def _record(self, key: dg.AssetKey) -> dg.EventLogRecord | None:
        if key in self._unread:  # one query serves all that were stored since the last
            for record in self._instance.get_asset_records(list(self._unread)):
                entry = record.asset_entry
                self._latest[entry.asset_key] = entry.last_materialization_record
            self._unread.clear()
        return self._latest.get(key)


def step_outputs(
    context: dg.AssetExecutionContext, sound: Collection[EntityKey]
) -> Iterator[dg.DagsterEvent]:
    """Release the later steps that wait only for sound assets and checks. Call it last."""
    step = context.get_step_execution_context()
    keys = context.assets_def.entity_keys_by_output_name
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


class PooledEventLog(SqliteEventLogStorage):
    """Dagster's SQLite event log, with the same rows in the same files, for less work.

    For every event the stock class makes new engines, inspects its tables and builds statements.
    """

    OPEN_SHARDS = 8

    def __init__(self, base_dir: str, inst_data: Any = None) -> None:
        self._engine = lru_cache(self.OPEN_SHARDS)(self._new_engine)
        self._writer = lru_cache(self.OPEN_SHARDS)(self._new_writer)
        self._present: set[str] = set()  # tables and columns, which no migration removes
        self._turn = threading.RLock()
        super().__init__(base_dir, inst_data)

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> "PooledEventLog":
        return cls(inst_data=inst_data, **config_value)

    def store_event(self, event: dg.EventLogEntry) -> None:
        """Writes the four kinds of event that a build has thousands of."""
        kind = event.dagster_event_type
        data: Any = event.dagster_event and event.dagster_event.event_specific_data
        is_asset = kind in (_TYPES.ASSET_MATERIALIZATION, _TYPES.ASSET_MATERIALIZATION_PLANNED)
        is_check = (kind == _TYPES.ASSET_CHECK_EVALUATION and not data.partition) or (
            kind == _TYPES.ASSET_CHECK_EVALUATION_PLANNED and not data.partitions_subset
        )
        if not (event.run_id and (is_asset or is_check)):
            return super().store_event(event)
        row = self._event_to_row(event)
        row["timestamp"] = row["timestamp"].isoformat(" ", "microseconds")
        with self._turn:
            with self._writer(event.run_id) as shard:
                _insert(shard, "event_logs", row)
            with self._writer(INDEX_SHARD_NAME) as index:
                row["id"] = _insert(index, "event_logs", row)
                (self._index_asset if is_asset else self._index_check)(index, event, row)
        return None

    def _index_asset(self, index: sqlite3.Connection, event: dg.EventLogEntry, row: Row) -> None:
        key, moment = row["asset_key"], row["timestamp"]
        entry = {"last_run_id": event.run_id, "last_materialization_timestamp": moment}
        if event.dagster_event_type == _TYPES.ASSET_MATERIALIZATION:
            entry["last_materialization"] = (
                f'{{"__class__": "EventLogRecord", "event_log_entry": {row["event"]},'
                f' "storage_id": {row["id"]}}}'
            )
        if not _update(index, "asset_keys", entry, {"asset_key": key}):
            _insert(index, "asset_keys", entry | {"asset_key": key})
        for name, value in self._tags_for_asset_event(event).items():
            tag = {"event_id": row["id"], "asset_key": key, "event_timestamp": moment}
            _insert(index, "asset_event_tags", tag | {"key": name, "value": value})

    def _index_check(self, index: sqlite3.Connection, event: dg.EventLogEntry, row: Row) -> None:
        data: Any = event.get_dagster_event().event_specific_data
        check = {"asset_key": data.asset_key.to_string(), "check_name": data.check_name}
        check |= {"run_id": event.run_id, "partition": None}
        entry = {
            "execution_status": "PLANNED",
            "evaluation_event": row["event"],
            "evaluation_event_timestamp": row["timestamp"],
            "evaluation_event_storage_id": row["id"],
        }
        if event.dagster_event_type == _TYPES.ASSET_CHECK_EVALUATION:
            target = data.target_materialization_data
            entry["execution_status"] = "SUCCEEDED" if data.passed else "FAILED"
            entry["materialization_event_storage_id"] = target and target.storage_id
            if _update(index, "asset_check_executions", entry, check):
                return
        _insert(index, "asset_check_executions", check | entry)

    def has_table(self, table_name: str) -> bool:
        if table_name not in self._present and super().has_table(table_name):
            self._present.add(table_name)
        return table_name in self._present

    def _has_asset_key_col_on_connection(self, conn: Any, column_name: str) -> bool:
        has_column = super()._has_asset_key_col_on_connection
        if column_name not in self._present and has_column(conn, column_name):
            self._present.add(column_name)
        return column_name in self._present

    def wipe(self) -> None:
        self._engine.cache_clear()
        self._writer.cache_clear()
        super().wipe()

    @contextmanager
    def _connect(self, shard: str) -> Iterator[sqlalchemy.Connection]:
        with self._turn, self._engine(shard).begin() as connection:
            yield connection

    def _new_engine(self, shard: str) -> sqlalchemy.Engine:
        self._writer(shard)  # which makes its tables
        return sqlalchemy.create_engine(
            self.conn_string_for_shard(shard), creator=lambda: self._open(shard)
        )

    def _new_writer(self, shard: str) -> sqlite3.Connection:
        """A run's tables are copied from the index's, which spares loading every migration."""
        opened, is_stamped = self._open(shard), "select 1 from sqlite_master where name = ?"
        if opened.execute(is_stamped, ["alembic_version"]).fetchall():
            return opened
        if shard == INDEX_SHARD_NAME:  # another process is making it
            self._initdb(sqlalchemy.create_engine(self.conn_string_for_shard(shard)), True)
            return opened
        index = self._writer(INDEX_SHARD_NAME)
        opened.execute("pragma journal_mode = wal")
        with opened:
            opened.execute("begin immediate")
            if not opened.execute(is_stamped, ["alembic_version"]).fetchall():
                for (statement,) in index.execute(_TABLES_THEN_INDEXES).fetchall():
                    opened.execute(statement)
                revisions = index.execute("select * from alembic_version").fetchall()
                opened.executemany("insert into alembic_version values (?)", revisions)
        return opened

    def _open(self, shard: str) -> sqlite3.Connection:
        path = self.path_for_shard(shard)
        opened = sqlite3.connect(path, SQLITE_BUSY_TIMEOUT_SECONDS, check_same_thread=False)
        # With write-ahead logging, a power cut then loses the last events but corrupts nothing.
        opened.execute("pragma synchronous = normal")
        return opened


def _insert(database: sqlite3.Connection, table: str, row: Row) -> int | None:
    sql = f"insert into {table} ({', '.join(row)}) values ({', '.join('?' * len(row))})"
    return database.execute(sql, [*row.values()]).lastrowid


def _update(database: sqlite3.Connection, table: str, values: Row, where: Row) -> int:
    changes, conditions = (f"{name} = ?" for name in values), (f"{name} is ?" for name in where)
    sql = f"update {table} set {', '.join(changes)} where {' and '.join(conditions)}"
    return database.execute(sql, [*values.values(), *where.values()]).rowcount

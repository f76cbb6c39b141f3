"""A faster writer for Dagster's SQLite event log."""

import json
import logging
import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import lru_cache
from typing import Any, NamedTuple

import dagster as dg
import sqlalchemy
from dagster._core.events import StepMaterializationData
from dagster._core.storage.event_log.schema import SqlEventLogStorageMetadata
from dagster._core.storage.event_log.sqlite.sqlite_event_log import (
    INDEX_SHARD_NAME,
    SqliteEventLogStorage,
)
from packaging.version import Version

from dbt_assets.orchestration.internals.plans import skip_checks
from dbt_assets.orchestration.internals.workers import forget_killed

Row = dict[str, Any]

BUSY_SECONDS = 30
# Older versions fill other columns, so they make their own rows, on our connections.
_WRITES_ROWS = Version(dg.__version__) >= Version("1.13.27")
_TYPES = dg.DagsterEventType
_TABLES_THEN_INDEXES = (
    "select sql from sqlite_master where name not like 'sqlite%' order by type desc"
)


class Pointer(NamedTuple):
    """Where an event is stored."""

    storage_id: int
    run_id: str
    timestamp: float


class PooledEventLog(SqliteEventLogStorage):
    """Dagster's SQLite event log, with the same rows in the same files, for less work.

    For every event the stock class makes new engines, inspects its tables and builds statements.
    """

    OPEN_SHARDS = 8

    def __init__(self, base_dir: str, inst_data: Any = None, is_durable: bool = False) -> None:
        """Unless it `is_durable`, a power cut can lose the last events. It corrupts nothing."""
        self._synchronous = "full" if is_durable else "normal"
        self._engine = lru_cache(self.OPEN_SHARDS)(self._new_engine)
        self._writer = lru_cache(self.OPEN_SHARDS)(self._new_writer)
        self._present: set[str] = set()  # tables and columns, which no migration removes
        self._turn = threading.RLock()
        self.materialized: dict[str, Pointer] = {}  # the last that it has stored, by asset key
        super().__init__(base_dir, inst_data)

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> "PooledEventLog":
        return cls(inst_data=inst_data, **config_value)

    def store_event(self, event: dg.EventLogEntry) -> None:
        if _WRITES_ROWS and event.run_id and _is_frequent(event):
            self._store(event, self._row(event))
        else:
            super().store_event(event)
        if event.dagster_event_type == _TYPES.RUN_FAILURE and forget_killed(self, event.run_id):
            skip_checks(self, event.run_id)
        self._wake_watchers(event.run_id)

    def store_history(self, event: dg.EventLogEntry, partitions: Sequence[str]) -> None:
        """Store a copy of a runless materialization for each partition, in as few bytes as load."""
        row, text = self._row(event), _shortest_json(event)
        before, after = text.split('"partition":""')
        rows = [
            row | {"partition": key, "event": f'{before}"partition":{json.dumps(key)}{after}'}
            for key in partitions
        ]
        with self._turn:
            with self._writer(INDEX_SHARD_NAME) as index:
                rows[-1]["id"] = _insert(index, "event_logs", *rows)
                self._index_asset(index, event, rows[-1])
            if len(rows) > 5000:  # the journal would stay as large as these rows
                index.execute("pragma wal_checkpoint(truncate)")

    def _wake_watchers(self, run_id: str) -> None:
        """A run's page watches its file, but an open connection writes to the journal beside it."""
        os.utime(self.path_for_shard(run_id))

    def _row(self, event: dg.EventLogEntry) -> Row:
        row = self._event_to_row(event)
        return row | {"timestamp": row["timestamp"].isoformat(" ", "microseconds")}

    def _store(self, event: dg.EventLogEntry, row: Row) -> None:
        with self._turn:
            with self._writer(event.run_id) as shard:
                _insert(shard, "event_logs", row)
            with self._writer(INDEX_SHARD_NAME) as index:
                row["id"] = _insert(index, "event_logs", row)
                (self._index_asset if row["asset_key"] else self._index_check)(index, event, row)

    def _index_asset(self, index: sqlite3.Connection, event: dg.EventLogEntry, row: Row) -> None:
        key, moment = row["asset_key"], row["timestamp"]
        entry = {"last_run_id": event.run_id, "last_materialization_timestamp": moment}
        if event.dagster_event_type == _TYPES.ASSET_MATERIALIZATION:
            entry["last_materialization"] = (
                f'{{"__class__": "EventLogRecord", "event_log_entry": {row["event"]},'
                f' "storage_id": {row["id"]}}}'
            )
            self.materialized[key] = Pointer(row["id"], event.run_id, event.timestamp)
        if not _update(index, "asset_keys", entry, {"asset_key": key}):
            _insert(index, "asset_keys", entry | {"asset_key": key})
        for name, value in self._tags_for_asset_event(event).items():
            tag = {"asset_key": key, "event_timestamp": moment, "key": name, "value": value}
            _insert(index, "asset_event_tags", tag | {"event_id": row["id"]})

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

    def has_asset_key_col(self, column_name: str) -> bool:
        if column_name not in self._present and super().has_asset_key_col(column_name):
            self._present.add(column_name)
        return column_name in self._present

    def _has_asset_key_col_on_connection(self, conn: Any, column_name: str) -> bool:
        has_column = super()._has_asset_key_col_on_connection
        if column_name not in self._present and has_column(conn, column_name):
            self._present.add(column_name)
        return column_name in self._present

    def wipe(self) -> None:
        self._close()
        super().wipe()

    def dispose(self) -> None:
        self._close()
        super().dispose()

    def _close(self) -> None:
        self._engine.cache_clear()
        self._writer.cache_clear()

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
        opened = sqlite3.connect(path, BUSY_SECONDS, check_same_thread=False)
        opened.execute(f"pragma synchronous = {self._synchronous}")
        return opened


@contextmanager
def pooling(instance: dg.DagsterInstance) -> Iterator[None]:
    """Meanwhile, this process reaches a stock SQLite event log through our class, as durably."""
    stock = instance.event_log_storage
    if type(stock) is not SqliteEventLogStorage or not _is_migrated(stock):
        yield
        return
    pooled = PooledEventLog(stock._base_dir, stock.inst_data, is_durable=True)
    pooled.register_instance(instance)
    instance._event_storage = pooled
    try:
        yield
    finally:
        instance._event_storage = stock
        pooled.dispose()


def store_history(
    instance: dg.DagsterInstance, key: dg.AssetKey, partitions: Sequence[str]
) -> None:
    """Mark the partitions as built, by events that belong to no run and so are stored only once."""

    def entry(partition: str) -> dg.EventLogEntry:
        data = StepMaterializationData(dg.AssetMaterialization(key, partition=partition))
        event = dg.DagsterEvent(_TYPES.ASSET_MATERIALIZATION.value, "", event_specific_data=data)
        return dg.EventLogEntry(None, logging.INFO, "", "", time.time(), dagster_event=event)  # type: ignore[no-untyped-call]

    if isinstance(storage := instance.event_log_storage, PooledEventLog):
        storage.store_history(entry(""), partitions)
    else:
        storage.store_event_batch(list(map(entry, partitions)))


def _is_frequent(event: dg.EventLogEntry) -> bool:
    """Whether it is of the four kinds of event that a build has thousands of."""
    kind = event.dagster_event_type
    data: Any = event.dagster_event and event.dagster_event.event_specific_data
    if kind == _TYPES.ASSET_CHECK_EVALUATION:
        return not data.partition
    if kind == _TYPES.ASSET_CHECK_EVALUATION_PLANNED:
        return not data.partitions_subset
    return kind in (_TYPES.ASSET_MATERIALIZATION, _TYPES.ASSET_MATERIALIZATION_PLANNED)


def _shortest_json(event: dg.EventLogEntry) -> str:
    """The event without spaces, and without the fields that have their defaults."""

    def short(fields: dict[str, Any]) -> dict[str, Any]:
        is_needed = ("error_info", "user_message", "run_id", "pipeline_name", "partition")
        is_event = fields.get("__class__") == "DagsterEvent"
        return {
            name: value
            for name, value in fields.items()
            if value or (name in is_needed and (is_event or name != "pipeline_name"))
        }

    found = json.loads(dg.serialize_value(event), object_hook=short)
    return json.dumps(found, separators=(",", ":"))


def _is_migrated(storage: SqliteEventLogStorage) -> bool:
    """Dagster's own class also writes to the tables of older versions. Ours does not."""
    listing = "select name from pragma_table_info(?)"
    with closing(sqlite3.connect(storage.path_for_shard(INDEX_SHARD_NAME))) as index:
        return all(
            {name for (name,) in index.execute(listing, [table.name])} >= {*table.columns.keys()}
            for table in SqlEventLogStorageMetadata.tables.values()
        )


def _insert(database: sqlite3.Connection, table: str, *rows: Row) -> int | None:
    """Gives the id of the last."""
    sql = f"insert into {table} ({', '.join(rows[0])}) values ({', '.join('?' * len(rows[0]))})"
    return [database.execute(sql, [*row.values()]).lastrowid for row in rows][-1]


def _update(database: sqlite3.Connection, table: str, values: Row, where: Row) -> int:
    changes, conditions = (f"{name} = ?" for name in values), (f"{name} is ?" for name in where)
    sql = f"update {table} set {', '.join(changes)} where {' and '.join(conditions)}"
    return database.execute(sql, [*values.values(), *where.values()]).rowcount

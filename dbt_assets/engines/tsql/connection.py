"""A session with Fabric or SQL Server.

Uncommitted DDL locks its rows of `sys.objects` and `sys.columns`, so scans of them from several
threads deadlock. A build therefore reads them only by `object_id`.
"""

from __future__ import annotations

import re
import struct
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta, timezone
from typing import TYPE_CHECKING, Any

from dbt_assets.core.column import Column
from dbt_assets.core.csv_rows import CsvRows
from dbt_assets.core.errors import DatabaseError
from dbt_assets.core.relation import Relation, quote
from dbt_assets.engines.connection import Reply, literal
from dbt_assets.engines.odbc import OdbcConnection
from dbt_assets.engines.tsql import statements
from dbt_assets.engines.tsql.column import TsqlColumn
from dbt_assets.engines.tsql.faults import Fault
from dbt_assets.engines.tsql.statements import text

if TYPE_CHECKING:
    from dbt_assets.engines.tsql.engine import Tsql

_DATETIMEOFFSET = -155  # an ODBC type that pyodbc does not know
_RELATION_TYPES = {"U": "table", "ET": "table", "V": "view"}
_ONLY_READS = re.compile(r"\s*(begin transaction$|(select|with)\b(?!.*\binto\b|.*;))", re.I | re.S)
_WRITES = re.compile(r"\b(insert|update|delete|merge)\b", re.IGNORECASE)
_NAME_AT_FAULT = re.compile(r"""(?:name|near|keyword|identifier|column) ['"](.+?)['"]""")


class TsqlConnection(OdbcConnection):
    SCAN_HINT = ""  # for a query that has to scan the catalog

    def __init__(self, engine: Tsql) -> None:
        self.engine = engine
        self._open()

    def _open(self) -> None:
        super().__init__(self.engine.pool)
        self._renew_at = self.engine.login.renew_at()
        self.driver.add_output_converter(_DATETIMEOFFSET, _datetimeoffset)
        self.send(self.engine.session_options())

    def execute(self, sql: str, fetch: bool = False, limit: int | None = None) -> Reply:
        return super().execute(self.engine.accepted(sql), fetch, limit)

    def send(self, sql: str, fetch: bool = False, limit: int | None = None) -> Reply:
        try:
            return super().send(sql, fetch, limit)
        except DatabaseError as error:
            # A write that was on its way to commit when the session ended may have got there.
            undone = self.in_transaction or (_ONLY_READS.match(sql) and not _WRITES.search(sql))
            error.transient |= self.broken and bool(undone)
            if named := _NAME_AT_FAULT.search(error.cause):
                place = re.search(rf"(?<!\w){re.escape(named[1])}(?!\w)", sql)
                error.offset = place.start() if place else None
            raise

    def explain(self, error: Any) -> DatabaseError:
        fault = Fault.of(error)
        self.broken |= fault.ends_session
        problem = DatabaseError(fault.message, fix=self.engine.advice(fault))
        problem.transient = fault.is_conflict
        return problem

    @contextmanager
    def lock(self, relation: Relation) -> Iterator[None]:
        """Between nodes a session holds nothing, so that is when it takes a newer token."""
        if time.time() >= self._renew_at and not self.in_transaction:
            self.close()
            self.broken = True
            self._open()
            self.broken = False
        yield

    def schemas(self, database: str | None) -> list[str]:
        query = f"select name from {_system(database)}.schemas{self.SCAN_HINT}"
        return [name for (name,) in self.query(query)]

    def relations(self, database: str | None, schema: str, name: str | None) -> dict[str, str]:
        system = _system(database)
        if name:
            relation = Relation(database, schema, name, quotes="[]")
            source = f"{system}.objects as o where o.object_id = {_object_id(relation)}"
        else:
            source = (
                f"{system}.objects as o{self.SCAN_HINT} join {system}.schemas as s{self.SCAN_HINT}"
                f" on s.schema_id = o.schema_id where s.name = {text(schema)}"
            )
        found = (
            (n, code.strip()) for n, code in self.query(f"select o.name, o.type from {source}")
        )
        return {n: _RELATION_TYPES[code] for n, code in found if code in _RELATION_TYPES}

    def columns(self, relation: Relation) -> list[Column]:
        if str(relation.identifier).startswith("#"):
            relation = relation.replace_path(database="tempdb", schema="dbo")
        rows = self.query(
            "select name, type_name(case when user_type_id > 256 and system_type_id < 240"
            " then system_type_id else user_type_id end), max_length, precision, scale"
            f" from {_system(relation.database)}.columns where object_id = {_object_id(relation)}"
            " order by column_id"
        )
        return [TsqlColumn.from_catalog(*row) for row in rows]

    def describe(self, query: str) -> list[Column]:
        flat = self.engine.accepted(f"select * from (\n{query}\n) as dbt_described")
        sql = f"exec sp_describe_first_result_set N{literal(flat)}"
        return [TsqlColumn.from_catalog(row[2], *row[5:9]) for row in self.send(sql, True).rows]

    def load(self, table: Relation, rows: CsvRows) -> None:
        for insert in statements.inserts(table, rows):
            self.send(insert)

    def drop(self, relation: Relation) -> None:
        self.send(statements.drop(relation, self.engine.database))

    def rename(self, relation: Relation, to: Relation) -> None:
        self.send(statements.rename(relation, str(to.identifier), self.engine.database))


def _system(database: str | None) -> str:
    return f"{quote(database, '[]')}.sys" if database else "sys"


def _object_id(relation: Relation) -> str:
    return f"object_id({text(relation.include(True, True, True).render())})"


def _datetimeoffset(raw: bytes | None) -> datetime | None:
    if raw is None:
        return None
    year, month, day, hour, minute, second, nanoseconds, *offset = struct.unpack("<6hI2h", raw)
    zone = timezone(timedelta(hours=offset[0], minutes=offset[1]))
    return datetime(year, month, day, hour, minute, second, nanoseconds // 1000, zone)

"""DuckDB. A file takes one process at a time, so runs wait their turn when they connect."""

from __future__ import annotations

import re
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dbt_assets.core.column import Column
from dbt_assets.core.csv_rows import MAX_ROW_MB, CsvRows
from dbt_assets.core.errors import DatabaseError, UnreachableError, blaming
from dbt_assets.core.events import Message, Notify
from dbt_assets.core.node import Node
from dbt_assets.core.relation import Relation
from dbt_assets.core.sql import name_subqueries
from dbt_assets.engines.connection import Connection, Reply, literal
from dbt_assets.engines.duckdb_files import with_external_location
from dbt_assets.engines.duckdb_settings import (
    DuckDBSettings,
    Extension,
    attach_sql,
    install_sql,
    is_file,
    located,
    secret_statements,
)
from dbt_assets.engines.duckdb_views import ViewKeeper, attempt
from dbt_assets.engines.engine import Engine, Facts
from dbt_assets.engines.settings import read_settings
from dbt_assets.engines.turns import Turns
from dbt_assets.engines.views import OwnViews
from dbt_assets.project.profile import Target

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


_NAME = r'(?:"[^"]*"|[^\s"(])+'  # as DuckDB prints one, which may lack its database
_CREATED_TABLE = re.compile(f"CREATE TABLE {_NAME}")
_INDEXED_TABLE = re.compile(f" ON {_NAME}")
# Windows words its part in its own language. The last is what DuckDB adds there.
_LOCKED = re.compile("Could not set lock|used by another process|File is already open in")


class DuckDB(Engine):
    facts = Facts(
        dialects=("duckdb",), creates_or_replaces=True, shared=False, using_columns="in place"
    )

    def __init__(self, target: Target, notify: Notify) -> None:
        super().__init__(target, notify)
        self.settings = read_settings(target, DuckDBSettings)
        path = self.settings.path
        self.path = located(path, target.project_root)
        self.database = self.settings.database or (Path(path).stem if is_file(path) else "memory")
        self.schema = self.settings.schema
        self._instance: DuckDBPyConnection | None = None
        self._opening = threading.Lock()
        self.turns = Turns()
        self.views = ViewKeeper(self.connect)

    def public_settings(self) -> dict[str, Any]:
        return {"path": self.settings.path, "external_root": self.settings.external_root}

    def stored_name(self, name: str, quoted: bool) -> str:
        return name.lower()

    def relation_of(self, node: Node) -> Relation:
        relation = super().relation_of(node)
        return with_external_location(node, relation) if node.kind == "source" else relation

    def connect(self) -> Connection:
        with self._opening:
            self._instance = self._instance or self._prepared(self._open())
        connection = DuckDBConnection(self._instance.cursor(), self)
        search_path = {"file_search_path": self.target.project_root}
        for name, value in (search_path | self.settings.settings).items():
            with blaming(self.target.settings.where("settings")):
                connection.send(f"set {name} = {literal(str(value))}")
        return connection

    def cancel(self) -> None:
        self.turns.cancelled.set()
        super().cancel()

    def close(self) -> None:
        super().close()
        self.views.close()
        self.turns, self.views = Turns(), ViewKeeper(self.connect)
        if self._instance is not None:
            self._instance.close()
            self._instance = None

    def _prepared(self, instance: DuckDBPyConnection) -> DuckDBPyConnection:
        import duckdb

        settings, root, key = self.settings, self.target.project_root, "extensions"
        try:
            for named in settings.extensions:
                extension = Extension(named) if isinstance(named, str) else named
                try:
                    instance.load_extension(extension.name)
                except duckdb.IOException:  # only now is the network needed
                    instance.execute(install_sql(extension)).load_extension(extension.name)
            key = "secrets"
            for statement in secret_statements(settings.secrets):
                instance.execute(statement)
            key = "attach"
            for attachment in settings.attach:
                instance.execute(attach_sql(attachment, root))
        except duckdb.Error as error:
            instance.close()
            cause = _database_error(error, "").cause  # without the statement, which has secrets
            where = self.target.settings.where(key)
            raise UnreachableError(cause, where, f"Check `{key}` in profiles.yml.") from None
        return instance

    def _open(self) -> DuckDBPyConnection:
        import duckdb

        deadline, waiting = time.monotonic() + self.settings.lock_wait_seconds, False
        while True:
            try:
                return duckdb.connect(self.path, config=self.settings.config_options)
            except duckdb.Error as error:
                locked = _LOCKED.search(str(error))
                if not (locked and self.patient) or time.monotonic() >= deadline:
                    fix = "Close the other program." if locked else "Check `path` in profiles.yml."
                    raise UnreachableError(str(error), self.target.settings.where(), fix) from None
            if not waiting:
                self.notify(Message("info", f"Waiting for another process to close {self.path}."))
                waiting = True
            self.turns.pause()


class DuckDBConnection(Connection):
    def __init__(self, cursor: DuckDBPyConnection, engine: DuckDB) -> None:
        self.cursor = cursor
        self.engine = engine

    def send(self, sql: str, fetch: bool = False, limit: int | None = None) -> Reply:
        import duckdb

        try:
            self.cursor.execute(sql)
            columns = [column[0] for column in self.cursor.description or ()]
            if fetch and columns:
                rows = self.cursor.fetchall() if limit is None else self.cursor.fetchmany(limit)
                return Reply(columns=columns, rows=rows)
            count = self.cursor.fetchone() if columns == ["Count"] else None
            return Reply(f"OK {count[0]}", count[0]) if count else Reply()
        except duckdb.Error as error:
            if sql == "commit" and "no transaction is active" in str(error):
                return Reply()  # a hook of several statements has committed already
            raise _database_error(error, sql) from None

    def schemas(self, database: str | None) -> list[str]:
        query = f"select schema_name from duckdb_schemas() where {_in_database(database)}"
        return [name for (name,) in self.query(query)]

    def relations(self, database: str | None, schema: str, name: str | None) -> dict[str, str]:
        found = " union all ".join(
            f"select {type}_name, '{type}' from duckdb_{type}s() where {_in_database(database)}"
            f" and lower(schema_name) = lower({literal(schema)})"
            + (f" and lower({type}_name) = lower({literal(name)})" if name else "")
            for type in ("table", "view")
        )
        return dict(self.query(found))

    def columns(self, relation: Relation) -> list[Column]:
        return self.describe(f"from {relation.render()}")

    def describe(self, query: str) -> list[Column]:
        """A relation is only bound, which takes a third of the time of a query for no rows."""
        import duckdb

        sql = f"from (\n{name_subqueries(query)}\n)"
        try:
            description = self.cursor.sql(sql).description
        except duckdb.Error as error:
            raise _database_error(error, sql) from None
        return [Column(name, str(dtype)) for name, dtype, *_ in description]

    def load(self, table: Relation, rows: CsvRows) -> None:
        longest_line = min(rows.path.stat().st_size + 1000, 4 * MAX_ROW_MB * 2**20)
        try:
            self.send(
                f"copy {table} from {literal(str(rows.path))} (auto_detect false, header false,"
                f""" delimiter ',', quote '"', escape '"', max_line_size {longest_line})"""
            )
        except DatabaseError as error:  # the rest of its message is about our temporary file
            if fault := re.search("Error when converting column.*", error.cause):
                error.cause = fault.group()
            raise

    @contextmanager
    def lock(self, relation: Relation) -> Iterator[None]:
        """Other processes are kept out by the file's lock, but runs in this one share the file."""
        with self.engine.turns.take((self.engine.path, relation.render().lower())) as is_contested:
            if is_contested:
                self.engine.catalog.doubt(relation)
            yield

    def keep_views(self, changed: Relation, own_views: OwnViews) -> None:
        self.engine.views.keep(self, changed, own_views)

    @contextmanager
    def altering(
        self, table: Relation, columns: Sequence[str], own_views: OwnViews
    ) -> Iterator[Relation]:
        """DuckDB retypes or drops no column of a table that has an index."""
        is_table = (
            f"{_in_database(table.database)}"
            f" and lower(schema_name) = lower({literal(str(table.schema))})"
            f" and lower(table_name) = lower({literal(str(table.identifier))})"
        )
        indexes = (
            self.query(f"select sql from duckdb_indexes() where {is_table}") if columns else []
        )
        if indexes:  # dropping them is not enough until that is committed
            [(create,)] = self.query(f"select sql from duckdb_tables() where {is_table}")
            self.send(f"create temporary table dbt_kept_rows as from {table}; drop table {table}")
            self.send(f"create table {table} {_CREATED_TABLE.sub('', create, count=1)}")
            self.send(f"insert into {table} from dbt_kept_rows; drop table dbt_kept_rows")
        with super().altering(table, columns, own_views):
            yield table
        for (create,) in indexes:
            error = attempt(self, _INDEXED_TABLE.sub(lambda _: f" ON {table}", create, count=1))
            if error and "Binder Error" not in error.cause:  # an index goes with its column
                raise error

    def python_session(self) -> DuckDBPyConnection:
        for folder in self.engine.settings.module_paths:
            if (path := str(self.engine.target.project_root / folder)) not in sys.path:
                sys.path.append(path)
        return self.cursor

    def frame(self, query: str) -> Any:
        return self.cursor.sql(query)

    def offer_frame(self, name: str, frame: Any) -> None:
        import duckdb

        try:
            self.cursor.register(name, frame)
        except duckdb.Error as error:
            cause = f"The model returned a {type(frame).__name__}, which is not a data frame"
            raise DatabaseError(f"{cause} that this session can read.\n{error}") from None

    def withdraw_frame(self, name: str) -> None:
        import duckdb

        with suppress(duckdb.Error):  # a failed transaction takes the name with it
            self.cursor.unregister(name)

    def cancel(self) -> None:
        self.cursor.interrupt()

    def close(self) -> None:
        self.cursor.close()


def _in_database(database: str | None) -> str:
    return (
        f"lower(database_name) = lower({literal(database) if database else 'current_database()'})"
    )


def _database_error(error: Exception, sql: str) -> DatabaseError:
    message, _, excerpt = str(error).partition("\n\nLINE ")
    problem = DatabaseError(message.strip())
    problem.sql = sql
    problem.transient = "TransactionContext Error" in message and "onflict" in message
    if line := re.match(r"\d+", excerpt):
        problem.offset = sum(len(text) + 1 for text in sql.split("\n")[: int(line.group()) - 1])
    return problem

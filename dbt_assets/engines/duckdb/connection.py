"""One session with DuckDB."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from dbt_assets.core.column import Column
from dbt_assets.core.csv_rows import MAX_ROW_MB, CsvRows
from dbt_assets.core.errors import DatabaseError
from dbt_assets.core.relation import Relation
from dbt_assets.core.sql import name_subqueries
from dbt_assets.engines.connection import Connection, Reply, literal
from dbt_assets.engines.duckdb.views import attempt
from dbt_assets.engines.views import OwnViews

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

    from dbt_assets.engines.duckdb.engine import DuckDB


_NAME = r'(?:"[^"]*"|[^\s"(])+'  # as DuckDB prints one, which may lack its database
_CREATED_TABLE = re.compile(f"CREATE TABLE {_NAME}")
_INDEXED_TABLE = re.compile(f" ON {_NAME}")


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
            raise database_error(error, sql) from None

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
            raise database_error(error, sql) from None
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


def database_error(error: Exception, sql: str) -> DatabaseError:
    message, _, excerpt = str(error).partition("\n\nLINE ")
    problem = DatabaseError(message.strip())
    problem.sql = sql
    problem.transient = "TransactionContext Error" in message and "onflict" in message
    if line := re.match(r"\d+", excerpt):
        problem.offset = sum(len(text) + 1 for text in sql.split("\n")[: int(line.group()) - 1])
    return problem

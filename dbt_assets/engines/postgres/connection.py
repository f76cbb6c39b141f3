"""One session with PostgreSQL."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from dbt_assets.core.column import Column
from dbt_assets.core.csv_rows import CsvRows
from dbt_assets.core.errors import DatabaseError
from dbt_assets.core.events import Message, Notify
from dbt_assets.core.files import checksum
from dbt_assets.core.relation import Relation
from dbt_assets.engines.connection import literal
from dbt_assets.engines.postgres.catalog import foreign_keys_to, oid
from dbt_assets.engines.postgres.views import Succession
from dbt_assets.engines.server import ServerConnection
from dbt_assets.engines.views import OwnViews

if TYPE_CHECKING:
    import sqlalchemy

_RELATION_TYPES = {"r": "table", "p": "table", "f": "table", "v": "view", "m": "materialized_view"}


class _InterruptedError(DatabaseError):
    """The statement was stopped from outside, through no fault of its own."""


class PostgresConnection(ServerConnection):
    def __init__(self, pool: sqlalchemy.Engine, notify: Notify) -> None:
        super().__init__(pool)
        self.notify = notify
        self.before_commit: list[str] = []

    def explain(self, error: Any) -> DatabaseError:
        self.broken = self.driver.closed
        details = error.diag
        lines = (
            details.message_primary or str(error),
            details.message_detail,
            details.message_hint,
        )
        state = error.sqlstate or ""
        is_interrupted = self.broken or state.startswith(("40", "53", "55P03", "57"))
        kind = _InterruptedError if is_interrupted else DatabaseError
        problem = kind("\n".join(filter(None, lines)))
        problem.offset = int(details.statement_position) - 1 if details.statement_position else None
        problem.transient = self.broken or state in ("40001", "40P01")  # conflict, deadlock
        return problem

    def attempt(self, work: Callable[[], object]) -> DatabaseError | None:
        """Within the open transaction, do work that the server may refuse. Gives the refusal."""
        pending = len(self.before_commit)
        self.send("savepoint attempt")
        try:
            work()
        except _InterruptedError:
            raise
        except DatabaseError as error:
            self.send("rollback to attempt; release attempt")
            del self.before_commit[pending:]
            return error
        self.send("release attempt")
        return None

    def commit(self) -> None:
        statements, self.before_commit = self.before_commit, []
        for statement in statements:
            self.send(statement)
        super().commit()

    def rollback(self) -> None:
        self.before_commit = []
        super().rollback()

    def schemas(self, database: str | None) -> list[str]:
        return [name for (name,) in self.query("select nspname from pg_namespace")]

    def relations(self, database: str | None, schema: str, name: str | None) -> dict[str, str]:
        rows = self.query(
            "select relname, relkind from pg_class join pg_namespace n on n.oid = relnamespace"
            f" where nspname = {literal(schema)}"
            + (f" and relname = {literal(name)}" if name else "")
        )
        return {name: _RELATION_TYPES[kind] for name, kind in rows if kind in _RELATION_TYPES}

    def columns(self, relation: Relation) -> list[Column]:
        rows = self.query(
            "select attname, format_type(atttypid, atttypmod) from pg_attribute"
            f" where attrelid = {oid(relation)} and attnum > 0 and not attisdropped"
            " order by attnum"
        )
        return [Column.from_description(name, dtype) for name, dtype in rows]

    def describe(self, query: str) -> list[Column]:
        probe = Relation(identifier="dbt_assets_probe", type="view")
        self.execute(f"create temporary view {probe} as (\n{query}\n)")
        columns = self.columns(probe)
        self.drop(probe)
        return columns

    def load(self, table: Relation, rows: CsvRows) -> None:
        statement = f"copy {table} from stdin (format csv, encoding 'UTF8')"
        try:
            with self.driver.cursor() as cursor, cursor.copy(statement) as copy:
                for chunk in rows.chunks():
                    copy.write(chunk)
        except self.driver_error as error:
            raise self.explain(error) from None

    def cancel(self) -> None:
        with suppress(self.driver_error):  # it may have been dropped
            self.driver.cancel_safe()

    @contextmanager
    def lock(self, relation: Relation) -> Iterator[None]:
        name = relation.include(database=False).render()
        key = int(checksum(name.replace('"', "").lower())[:15], 16)
        if not self.send(f"select pg_try_advisory_lock({key})", fetch=True).rows[0][0]:
            self.notify(Message("info", f"Waiting for another run to finish with {name}."))
            self.send(f"select pg_advisory_lock({key})")
        try:
            yield
        finally:
            self.rollback()
            with suppress(DatabaseError):  # the lock ends with the session
                self.send(f"select pg_advisory_unlock({key})")

    def replace(self, staged: Relation, existing: Relation, own_views: OwnViews) -> None:
        """Other tables' foreign keys move to the successor, and hold for rows added from now."""
        keys = self.query(foreign_keys_to(existing)) if existing.is_table else []
        for table, name, _ in keys:
            self.send(f"alter table {table} drop constraint {name}")
        Succession(self, existing, own_views).replace(staged)
        for table, name, definition in keys:
            add = f"alter table {table} add constraint {name} {definition} not valid"
            if error := self.attempt(partial(self.send, add)):
                text = f"The foreign key {name} of {table} no longer fits, and was dropped."
                self.notify(Message("warn", f"{text} {error.cause}"))

    @contextmanager
    def altering(
        self, table: Relation, columns: Sequence[str], own_views: OwnViews
    ) -> Iterator[Relation]:
        with Succession(self, table, own_views).altering(columns) as altered:
            yield altered

    @contextmanager
    def joining_whole_tables(self) -> Iterator[None]:
        """Temporary tables have no statistics, and a guess of one row makes a join quadratic."""
        [(before,)] = self.query("show enable_nestloop")
        self.send("set local enable_nestloop = off")
        yield
        self.send(f"set local enable_nestloop = {before}")

"""One session with a database. Outside a transaction, every statement commits by itself."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from typing import Any

from msgspec import Struct

from dbt_assets.core.column import Column
from dbt_assets.core.csv_rows import CsvRows
from dbt_assets.core.errors import DatabaseError, DataError
from dbt_assets.core.relation import Relation
from dbt_assets.core.sql import has_commit, name_subqueries
from dbt_assets.engines.views import OwnViews

_TRANSACTION_CONTROL = re.compile(r"\s*(begin|commit|rollback)(?:\s+transaction)?[\s;]*", re.I)
_ENDS_IN_COMMIT = re.compile(r"[;\n][ \t]*commit(?:\s+transaction)?[\s;]*$", re.I)
_MAY_WRITE = re.compile(r"^(?!\s*(select|with)\b)|\b(into|update|delete|merge)\b|;\s*\S", re.I)
_CHANGES_SETTINGS = re.compile(r"(?:\s|--.*\n|/\*(?:[^*]|\*(?!/))*\*/)*(?:set|reset|use)\s", re.I)
BEFORE_SENDING: ContextVar[Callable[[str], str]] = ContextVar("before_sending", default=str)
"""What this thread's statements pass through on their way to the database."""


class Reply(Struct, frozen=True):
    message: str = "OK"
    rows_affected: int | None = None
    columns: list[str] = []
    rows: list[tuple[Any, ...]] = []


class Connection(ABC):
    in_transaction = False
    broken = False  # set it to have the engine connect again
    is_held = False  # see `holding_commits`
    has_own_settings = False  # a statement may have changed the profile's
    lasting_changes = 0  # what may have been committed: a retry is safe while it is unchanged

    @abstractmethod
    def send(self, sql: str, fetch: bool = False, limit: int | None = None) -> Reply:
        """Give the text to the driver as it is, and raise its errors as `DatabaseError`."""

    @abstractmethod
    def schemas(self, database: str | None) -> list[str]: ...

    @abstractmethod
    def relations(self, database: str | None, schema: str, name: str | None) -> dict[str, str]:
        """The type of each relation in a schema, or of the one that has the name."""

    @abstractmethod
    def columns(self, relation: Relation) -> list[Column]:
        """The columns of a relation that exists; a temporary one has no schema."""

    @abstractmethod
    def describe(self, query: str) -> list[Column]:
        """The columns that a query would give."""

    @abstractmethod
    def load(self, table: Relation, rows: CsvRows) -> None:
        """Add rows of text to a table by the fastest way there is."""

    @abstractmethod
    def cancel(self) -> None:
        """Stop the running statement. Another thread calls this."""

    @abstractmethod
    def close(self) -> None: ...

    def execute(self, sql: str, fetch: bool = False, limit: int | None = None) -> Reply:
        if control := _TRANSACTION_CONTROL.fullmatch(sql):  # users write these in hooks
            getattr(self, control[1].lower())()
            return Reply()
        if self.is_held:
            sql = self._without_commit(sql)
        self.has_own_settings |= any(map(_CHANGES_SETTINGS.match, sql.split(";")))
        commits = _ENDS_IN_COMMIT.search(sql.rstrip()[-40:])
        if commits or (not self.in_transaction and (not fetch or may_write(sql))):
            self.lasting_changes += 1
        reply = self.send(BEFORE_SENDING.get()(name_subqueries(sql)), fetch, limit)
        if commits:
            self.in_transaction = False
        return reply

    def query(self, sql: str) -> list[tuple[Any, ...]]:
        return self.execute(sql, fetch=True).rows

    def begin(self) -> None:
        if not self.in_transaction:
            if self.is_held:
                raise DataError("The transaction was rolled back before its tests could run.")
            self.send("begin transaction")
            self.in_transaction = True

    def commit(self) -> None:
        if self.in_transaction and not self.is_held:
            self.in_transaction = False
            try:
                self.send("commit")
            except DatabaseError:
                self.lasting_changes += self.broken  # with no answer, it may have gone through
                raise
            self.lasting_changes += 1

    def rollback(self) -> None:
        if self.in_transaction:
            self.in_transaction = False
            with suppress(DatabaseError):  # the error that brought us here matters more
                self.send("rollback")

    @contextmanager
    def transaction(self, begin: bool = True) -> Iterator[None]:
        """Commit on success and roll back on failure. Without `begin`, a template opens it."""
        if begin:
            self.begin()
        try:
            yield
        except BaseException:
            self.rollback()
            raise
        self.commit()

    @contextmanager
    def holding_commits(self) -> Iterator[None]:
        """One transaction, whatever commits are asked for within it."""
        with self.transaction():
            self.is_held = True
            try:
                yield
            finally:
                self.is_held = False

    def _without_commit(self, sql: str) -> str:
        self.begin()
        sql = _ENDS_IN_COMMIT.sub("", sql)
        if has_commit(sql):
            cause = "A `commit` among other statements would publish what is not tested yet."
            raise DataError(cause, fix="Remove it, or make it a hook of its own.")
        return sql

    @contextmanager
    def lock(self, relation: Relation) -> Iterator[None]:
        """Keep other runs from building the relation meanwhile. Readers are not held up."""
        yield

    def lock_to_replace(self, relation: Relation) -> AbstractContextManager[None]:
        """`lock`, for a build that keeps nothing of the relation: an engine may need less."""
        return self.lock(relation)

    def drop(self, relation: Relation) -> None:
        self.send(f"drop {keyword(relation)} if exists {relation.render()}")

    def copy(self, table: Relation, to: Relation) -> None:
        """Make a table that can take the other's place again, with `swap`."""
        self.send(f"create table {to.render()} as select * from {table.render()}")

    def rename(self, relation: Relation, to: Relation) -> None:
        self.send(rename_sql(relation, to))

    def swap(self, staged: Relation, existing: Relation) -> None:
        """Within the open transaction, put `staged` in the place of `existing`."""
        self.drop(existing)
        self.rename(staged, existing)

    def replace(self, staged: Relation, existing: Relation, own_views: OwnViews) -> None:
        """`swap`, keeping the views that read `existing`, or refusing if one cannot be kept."""
        with self.remaking(existing, own_views):
            self.swap(staged, existing)

    @contextmanager
    def remaking(self, existing: Relation, own_views: OwnViews) -> Iterator[None]:
        """Around a statement that makes the relation again under its own name."""
        yield
        self.keep_views(existing, own_views)

    @contextmanager
    def altering(
        self, table: Relation, columns: Sequence[str], own_views: OwnViews
    ) -> Iterator[Relation]:
        """Gives the name under which to retype or drop the columns. Views are kept, as above."""
        yield table
        self.keep_views(table, own_views)

    def keep_views(self, changed: Relation, own_views: OwnViews) -> None:  # noqa: B027
        """For engines whose views only name their tables: mend those that the change broke."""

    @contextmanager
    def joining_whole_tables(self) -> Iterator[None]:
        """Within the open transaction, tell a planner that lacks statistics what is coming."""
        yield


def may_write(sql: str) -> bool:
    return _MAY_WRITE.search(sql) is not None


def rename_sql(relation: Relation, to: Relation) -> str:
    name = to.include(database=False, schema=False).render()
    return f"alter {keyword(relation)} {relation.render()} rename to {name}"


def keyword(relation: Relation) -> str:
    return (relation.type or "table").replace("_", " ")


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"

"""One session with a database. Outside a transaction, every statement commits by itself."""

import re
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any, ClassVar, Protocol

from msgspec import Struct

from dbt_assets.core.column import Column
from dbt_assets.core.csv_rows import CsvRows
from dbt_assets.core.errors import DatabaseError, DataError
from dbt_assets.core.events import Notify
from dbt_assets.core.relation import Relation
from dbt_assets.engines.catalog import Catalog
from dbt_assets.engines.dialect import Capabilities, Dialect
from dbt_assets.engines.views import OwnViews
from dbt_assets.project.profile import Target
from dbt_assets.sql.edits import first_words, has_commit, name_subqueries

_TRANSACTION_CONTROL = re.compile(r"\s*(begin|commit|rollback)(?:\s+transaction)?[\s;]*", re.I)
_ENDS_IN_COMMIT = re.compile(r"[;\n][ \t]*commit(?:\s+transaction)?[\s;]*$", re.I)
_MAY_WRITE = re.compile(
    r"^(?!\s*(select|with|show|describe)\b)|\b(into|update|delete|merge)\b|;\s*\S", re.I
)
_DDL = {"create", "alter", "drop", "comment", "grant", "revoke"}

Lookup = str | list[tuple[Any, ...]]
"""A query; or its rows, from an engine that has them from metadata without one."""


class RelationChanged(BaseException):
    """Another run has made, dropped or replaced the relation, so its build must start again.

    It comes before the build's first statement. No handler of errors may take it for one.
    """


class Reply(Struct, frozen=True):
    message: str = "OK"
    rows_affected: int | None = None
    columns: list[str] = []
    rows: list[tuple[Any, ...]] = []
    reported: dict[str, Any] = {}  # what the engine's dbt adapter has otherwise in its response
    query_id: str | None = None
    bytes_billed: int | None = None

    @property
    def adapter_response(self) -> dict[str, Any]:
        usual = {"_message": self.message, "code": None, "rows_affected": self.rows_affected}
        usual |= {"query_id": self.query_id, "bytes_billed": self.bytes_billed}
        return {key: value for key, value in (usual | self.reported).items() if value is not None}


class QueryComment(Struct, frozen=True):
    text: str
    is_appended: bool
    log: Callable[[str], None] | None
    labels: dict[str, str] = {}  # for a database that labels its jobs

    def added_to(self, sql: str) -> str:
        if not self.text:
            return sql
        if not self.is_appended:
            return f"/* {self.text} */\n{sql}"
        return f"{sql.rstrip().rstrip(';')}\n/* {self.text} */{';' * sql.rstrip().endswith(';')}"


class Overrides(Protocol):
    """A project's own way to drop and rename. Its drop may cascade."""

    def drop(self, relation: Relation) -> None: ...
    def rename(self, relation: Relation, to: Relation) -> None: ...
    def swapping(self, staged: Relation, existing: Relation) -> AbstractContextManager[None]:
        """Renames both on entry, and drops the old one on exit."""


TableSwap = Callable[[Relation, Relation, Overrides | None], None]  # as `Connection.swap`


class LockNeeds(Struct, frozen=True):
    """What is known of a build, for which an engine may need less than `lock`."""

    keeps_nothing: bool = False  # of the relation
    is_one_transaction: bool = False  # besides what compiling it may run


class ConnectionOwner(Protocol):
    """What a connection knows of its engine."""

    dialect: ClassVar[Dialect]
    capabilities: ClassVar[Capabilities]
    target: Target
    notify: Notify
    catalog: Catalog
    database: str
    schema: str

    def connect(self) -> "Connection": ...
    def translate(self, sql: str) -> str: ...
    def relation(self, database: str | None = None) -> Relation: ...


class Connection(ABC):
    """The base of drivers, which write the abstract methods and inherit locking and views."""

    DROP_CASCADES: ClassVar[bool] = True  # whether `drop` takes `cascade`
    READS_AHEAD: ClassVar[bool] = False  # whether `read_ahead` is worth preparing a query for
    in_transaction = False
    broken = False  # set it to have the engine connect again
    is_held = False  # see `holding_commits`
    has_own_settings = False  # a statement may have changed the profile's
    lasting_changes = 0  # what may have been committed: a retry is safe while it is unchanged
    bytes_billed: int | None = None  # for all that `execute` has run, if replies say
    comment: QueryComment | None = None  # of the node that is using it
    _has_sent_begin = False  # without transactions for DDL, that waits for the first write

    def __init__(self, engine: ConnectionOwner) -> None:
        self.engine = engine
        self.cancelled = threading.Event()

    @abstractmethod
    def send(self, sql: str, fetch: bool = False, limit: int | None = None) -> Reply:
        """Give the text to the driver as it is, and raise its errors as `DatabaseError`."""

    @abstractmethod
    def schemas(self, database: str | None) -> list[str]: ...

    @abstractmethod
    def relations(self, database: str | None, schema: str, name: str | None) -> dict[str, str]:
        """The type of each relation in a schema, or of the named one. Names come as stored."""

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
    def interrupt(self) -> None:
        """Stop the running statement. Another thread calls this."""

    @abstractmethod
    def close(self) -> None: ...

    def stored_row_count(self, table: Relation) -> int | None:
        """The table's exact number of rows, if metadata has it. None has them counted."""
        return None

    def cancel(self) -> None:
        self.cancelled.set()
        self.interrupt()

    def execute(self, sql: str, fetch: bool = False, limit: int | None = None) -> Reply:
        if control := _TRANSACTION_CONTROL.fullmatch(sql):  # users write these in hooks
            getattr(self, control[1].lower())()
            return Reply()
        if self.is_held:
            sql = self._without_commit(sql)
        syntax = self.engine.dialect.syntax
        verbs = first_words(sql, syntax)
        self.has_own_settings |= bool(verbs & {"set", "reset", "use"})
        commits = _ENDS_IN_COMMIT.search(sql.rstrip()[-40:])
        if commits or (not self.in_transaction and (not fetch or may_write(sql))):
            self.lasting_changes += 1
        if self.in_transaction and not self.engine.capabilities.ddl_transactions:
            if self.commits_first(sql):
                self._commit_before_ddl()
            elif may_write(sql):
                self._send_begin()
        sql, comment = name_subqueries(sql, syntax), self.comment
        if comment and comment.log:
            comment.log(sql)
        reply = self.send(comment.added_to(sql) if comment else sql, fetch, limit)
        if reply.bytes_billed is not None:
            self.bytes_billed = (self.bytes_billed or 0) + reply.bytes_billed
        if commits:
            self.in_transaction = self._has_sent_begin = False
        return reply

    def commits_first(self, sql: str) -> bool:
        """Whether the SQL must run outside a transaction, where only rows have those."""
        return bool(first_words(sql, self.engine.dialect.syntax) & _DDL)

    def query(self, sql: Lookup) -> list[tuple[Any, ...]]:
        return sql if isinstance(sql, list) else self.execute(sql, fetch=True).rows

    def read_ahead(self, *queries: Lookup) -> None:  # noqa: B027
        """Announce catalog queries that follow the next statement. They may be sent with it."""

    def read_columns_ahead(self, *relations: Relation) -> None:  # noqa: B027
        """Likewise, announce calls of `columns`."""

    def prepare_to_replace(self, staged: Relation, existing: Relation) -> None:  # noqa: B027
        """Likewise, announce `replace`. The next statement makes `staged`."""

    def begin(self) -> None:
        if self.engine.capabilities.row_transactions and not self.in_transaction:
            if self.is_held:
                raise DataError("The transaction was rolled back before its tests could run.")
            self._has_sent_begin = False
            if self.engine.capabilities.ddl_transactions:
                self._send_begin()
            self.in_transaction = True

    def commit(self) -> None:
        if self.in_transaction and not self.is_held:
            self.in_transaction = False
            try:
                self._send_end("commit")
            except DatabaseError:
                self.lasting_changes += self.broken  # with no answer, it may have gone through
                raise
            self.lasting_changes += 1

    def rollback(self) -> None:
        if self.in_transaction:
            self.in_transaction = False
            with suppress(DatabaseError):  # the error that brought us here matters more
                self._send_end("rollback")

    def _send_begin(self) -> None:
        if not self._has_sent_begin:
            self.send("begin transaction")
            self._has_sent_begin = True

    def _send_end(self, word: str) -> None:
        if self._has_sent_begin or self.engine.capabilities.ddl_transactions:
            self._has_sent_begin = False
            self.send(word)

    def _commit_before_ddl(self) -> None:
        """Commit, on an engine whose DDL has no transactions. The next write begins again."""
        if self.in_transaction and not self.engine.capabilities.ddl_transactions:
            self.lasting_changes += 1
            self._send_end("commit")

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
        """Run the block as one transaction, whatever commits are asked for within it."""
        with self.transaction(), self.ignoring_commits():
            yield

    @contextmanager
    def ignoring_commits(self) -> Iterator[None]:
        was_held, self.is_held = self.is_held, True
        try:
            yield
        finally:
            self.is_held = was_held

    def _without_commit(self, sql: str) -> str:
        self.begin()
        sql = _ENDS_IN_COMMIT.sub("", sql)
        if has_commit(sql, self.engine.dialect.syntax):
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

    @contextmanager
    def lock_to_build(self, relation: Relation, needs: LockNeeds) -> Iterator[None]:
        """Lock the relation, and make sure of its entry in the catalog."""
        with self.lock_to_replace(relation) if needs.keeps_nothing else self.lock(relation):
            if self.engine.capabilities.other_writers:
                self.engine.catalog.refresh(relation)
            yield

    def drop_sql(self, relation: Relation, cascade: bool = False) -> str:
        sql = f"drop {keyword(relation)} if exists {relation.render()}"
        return f"{sql} cascade" if cascade and self.DROP_CASCADES else sql

    def rename_sql(self, relation: Relation, to: Relation) -> str:
        name = to.include(database=False, schema=False).render()
        return f"alter {keyword(relation)} {relation.render()} rename to {name}"

    def copy_sql(self, table: Relation, to: Relation) -> str:
        return f"create table {to.render()} as select * from {table.render()}"

    def overwrite_sql(self, table: Relation, staged: Relation) -> str:
        """Makes the table a copy of `staged` atomically, where DDL has no transactions."""
        return f"create or replace table {table.render()} as select * from {staged.render()}"

    def _send_ddl(self, sql: str) -> None:
        self._commit_before_ddl()
        self.send(sql)

    def drop(self, relation: Relation) -> None:
        self._send_ddl(self.drop_sql(relation))

    def discard(self, relation: Relation) -> None:
        """Drop a working table. The statement may wait for the next one in its transaction."""
        self.drop(relation)

    def rename(self, relation: Relation, to: Relation) -> None:
        self._send_ddl(self.rename_sql(relation, to))

    def copy(self, table: Relation, to: Relation) -> None:
        """Make a table that can take the other's place again, with `swap`."""
        self._send_ddl(self.copy_sql(table, to))

    def can_rename(self, relation: Relation) -> bool:
        return self.engine.capabilities.renames_views or not relation.is_view

    def swap(self, staged: Relation, existing: Relation, overrides: Overrides | None) -> None:
        """Put `staged` in the place of `existing`: in the transaction, or else by one statement."""
        ddl = overrides or self
        if staged.is_table and existing.is_table and not self.engine.capabilities.ddl_transactions:
            self._send_ddl(self.overwrite_sql(existing, staged))
            ddl.drop(staged)
        elif overrides and self.can_rename(existing):
            with overrides.swapping(staged, existing):
                pass
        else:
            ddl.drop(existing)
            ddl.rename(staged, existing)

    def replace(
        self, staged: Relation, existing: Relation, own_views: OwnViews, overrides: Overrides | None
    ) -> None:
        """`swap`, keeping the views that read `existing`, or refusing if one cannot be kept."""
        with self.remaking(existing, own_views):
            self.swap(staged, existing, overrides)

    @contextmanager
    def remaking(self, existing: Relation, own_views: OwnViews) -> Iterator[None]:
        """Keep the relation's views while the block makes it again under its own name."""
        yield

    @contextmanager
    def altering(
        self, table: Relation, columns: Sequence[str], own_views: OwnViews
    ) -> Iterator[Relation]:
        """Gives the name under which to retype or drop the columns. Views are kept, as above."""
        yield table

    @contextmanager
    def joining_whole_tables(self) -> Iterator[None]:
        """Within the open transaction, tell a planner that lacks statistics what is coming."""
        yield


def may_write(sql: str) -> bool:
    return _MAY_WRITE.search(sql) is not None


def keyword(relation: Relation) -> str:
    return (relation.type or "table").replace("_", " ")


def literal(text: str) -> str:
    """A standard SQL string, for the engines that have those. Shared code asks the dialect."""
    return "'" + text.replace("'", "''") + "'"


def offset_of(sql: str, line: int, column: int = 1) -> int:
    """The offset of a place that a server's error names. Lines and columns count from 1."""
    above = sum(len(text) + 1 for text in sql.split("\n")[: line - 1])
    return min(above + column - 1, len(sql))

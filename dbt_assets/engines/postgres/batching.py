"""A connection that saves round trips, by sending statements together.

The server gets the same statements in the same order. Those whose replies nobody reads wait for
the next message, and catalog queries that a build has announced go with the one before them.
So a table or a view takes two messages:

1. lock the relation, begin, create, and read the catalog;
2. swap, and commit.

How the lock is held differs between `direct.py` and `pooled.py`.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress

from dbt_assets.core.errors import DatabaseError
from dbt_assets.core.relation import Relation
from dbt_assets.engines.catalog import Catalog
from dbt_assets.engines.connection import ConnectionOwner, LockNeeds, Lookup, RelationChanged, Reply
from dbt_assets.engines.postgres.catalog import has_type
from dbt_assets.engines.postgres.connection import Driver, InterruptedStatementError, lock_key
from dbt_assets.engines.postgres.views import ViewKeepingConnection
from dbt_assets.sql.edits import consists_of, is_closed
from dbt_assets.sql.tokens import POSTGRES_SYNTAX

BEGIN = "begin transaction"
_END_OF_ATTEMPT = "release due"
_ANNOTATIONS = ("comment", "grant", "revoke")  # their replies say nothing but their names
_NOT_FREE = "dbt-assets: the relation is locked or has changed"


class _AttemptRefusedError(Exception):
    """The statements of `attempt_or` were undone, and the rest of their message did not run."""

    def __init__(self, otherwise: Callable[[], None], rest: list[str]) -> None:
        self.otherwise, self.rest = otherwise, rest

    def make_up(self, connection: "BatchingConnection") -> None:
        self.otherwise()
        connection.send_later(*self.rest)


class BuildLock:
    """A build's lock, which is tried along with the build's first statement."""

    def __init__(self, relation: Relation, catalog: Catalog) -> None:
        self.relation, self.key, self._catalog = relation, lock_key(relation), catalog
        self.type = _type(catalog.get(relation))  # what the build takes the relation to be
        self.is_due = True

    def attempts(self, function: str) -> list[str]:
        """Statements that fail at once if the lock is taken, or the relation of another type."""
        _, schema, name = self._catalog.key(self.relation)
        conditions = f"{function}({self.key})", has_type(schema, name, self.type)
        return [
            f"select cast(case when {condition} then '0' else '{_NOT_FREE}' end as int)"
            for condition in conditions
        ]

    def check_type(self) -> None:
        if _type(self._catalog.refresh(self.relation)) != self.type:
            raise RelationChanged


class BatchingConnection(ViewKeepingConnection):
    READS_AHEAD = True

    def __init__(self, engine: ConnectionOwner, driver: Driver, autocommit: bool) -> None:
        super().__init__(engine, driver, autocommit)
        self._due: list[str] = []  # statements of the open transaction that are not sent yet
        self._otherwise: Callable[[], None] | None = None  # if an attempt among those is refused
        self._announced: list[str] = []
        self._answers: dict[str, Reply] = {}  # each serves once, and only until the next message
        self._lock: BuildLock | None = None

    @abstractmethod
    def _can_lock_lazily(self, needs: LockNeeds) -> bool: ...

    @abstractmethod
    def _with_locking(self, due: list[str]) -> list[str]:
        """The waiting statements, with those that try the lock if it is due."""

    @abstractmethod
    def _lock_first(self, is_alone: bool = False) -> None:
        """Take a due lock by itself, if the build's next statement is to commit at once."""

    @abstractmethod
    def _wait_for_lock(self, relation: Relation) -> None: ...

    @property
    def _is_in_block(self) -> bool:
        """Whether the next statement joins a transaction. A hook's own SQL may have ended it."""
        return self.in_transaction and (BEGIN in self._due or not self.is_idle)

    def execute(self, sql: str, fetch: bool = False, limit: int | None = None) -> Reply:
        self._lock_first()  # before it counts as a change, which would rule out a retry
        return super().execute(sql, fetch, limit)

    def read_ahead(self, *queries: Lookup) -> None:
        self._announced += [query for query in queries if query and isinstance(query, str)]

    def query(self, sql: Lookup) -> list[tuple[object, ...]]:
        answer = self._answers.pop(sql, None) if isinstance(sql, str) else None
        return answer.rows if answer else super().query(sql)

    def send_later(self, *statements: str) -> None:
        if self._is_in_block:
            self._due += statements
        else:
            super().send_later(*statements)

    def attempt_or(self, statements: Sequence[str], otherwise: Callable[[], None]) -> None:
        if self.is_held or self._otherwise:  # a test must not be the one to meet a refusal
            return super().attempt_or(statements, otherwise)
        self._due += ["savepoint due", *statements, _END_OF_ATTEMPT]
        self._otherwise, self._answers = otherwise, {}
        return None

    def flush(self) -> None:
        if self._due:
            self.send("select")

    def send(self, sql: str, fetch: bool = False, limit: int | None = None) -> Reply:
        if self._is_in_block and not (fetch or self.is_held) and (code := _annotation(sql)):
            self._due.append(sql)
            return Reply(code, reported={"code": code, "rows_affected": -1})
        # Outside a transaction, a statement such as `vacuum` must have a message to itself.
        verb = _verb(sql)
        may_share = self._is_in_block or verb in ("select", "with")
        has_reply = verb != ";"  # a hook may be only a comment
        announced, self._announced = self._announced if may_share and has_reply else [], []
        self._lock_first(is_alone=not may_share)
        try:
            replies = self._exchange([sql, *announced], fetch, limit, len(announced))
        except _AttemptRefusedError as refused:
            refused.make_up(self)
            return self.send(sql, fetch, limit)
        except DatabaseError:
            if announced and not is_closed(sql, POSTGRES_SYNTAX):  # it ran on into our queries
                self.exchange(sql)
            raise
        self._answers = dict(zip(announced, replies[1:], strict=True))
        return replies[0]

    def _send_begin(self) -> None:
        self._due.append(BEGIN)

    def _send_end(self, word: str) -> None:
        announced, self._announced = self._announced, []
        has_begun = BEGIN not in self._due
        if word == "commit" and (has_begun or len(self._due) > 1):
            replies = self._exchange([*announced, word], True, None, len(announced))
            self._answers = dict(zip(announced, replies, strict=False))
            return
        self._due, self._otherwise, self._answers = [], None, {}
        if has_begun:
            self.exchange(word)

    def commit(self) -> None:
        try:
            super().commit()
        except _AttemptRefusedError as refused:
            self.in_transaction = True
            with self.transaction():
                refused.make_up(self)

    def _exchange(
        self, parts: list[str], fetch: bool = False, limit: int | None = None, queries: int = 0
    ) -> list[Reply]:
        """Send the parts after all that waits. Gives the last replies: one more than `queries`."""
        due, otherwise, lock = self._due, self._otherwise, self._due_lock
        message, start = self._message(self._with_locking(due), parts)
        self._due, self._otherwise, self._answers = [], None, {}
        if lock:
            lock.is_due = False
        try:
            return self.exchange(message, fetch, limit, queries)
        except DatabaseError as error:
            if self.broken:
                raise
            if lock and _NOT_FREE in error.cause:
                self.exchange("rollback")
                self._wait_for(lock)
                self._due = due
                return self._exchange(parts, fetch, limit, queries)
            if otherwise and self._undoes_attempt(error):
                rest = due[due.index(_END_OF_ATTEMPT) + 1 :]
                raise _AttemptRefusedError(otherwise, rest) from None
            if lock:  # there is no telling whether it was taken
                lock.is_due = True
            self._recover(has_begin=BEGIN in due)
            if error.offset is None and (waited := list(filter(_annotation, due))):
                error.sql = ";\n".join([*waited, *parts[:1]])  # it may be any of them
            elif parts and parts[-1] != "commit" and (error.offset or start) >= start:
                error.sql = parts[0]
                error.offset = error.offset and min(error.offset - start, len(parts[0]))
            raise

    def _recover(self, has_begin: bool) -> None:
        """After a failed message, bring the session and our idea of it into line."""
        if self.is_idle:  # after a syntax error, nothing in the message has run
            self._due = [BEGIN] if has_begin and self.in_transaction else []
        elif not self.in_transaction:
            self.exchange("rollback")

    def _message(self, before: list[str], parts: list[str]) -> tuple[str, int]:
        """The text to send, and where the parts start. Monitors look at its ends for a comment."""
        own = "\n;".join(parts)
        message = "".join(f"{statement}\n;" for statement in before) + own
        if not (self.comment and (before or len(parts) > 1)):
            return message, len(message) - len(own)
        commented = self.comment.added_to(message)
        return commented, len(message if self.comment.is_appended else commented) - len(own)

    def _undoes_attempt(self, error: DatabaseError) -> bool:
        """Go back to the attempt's savepoint, which is there only if the error came from it."""
        if not (self.is_idle or isinstance(error, InterruptedStatementError)):
            with suppress(DatabaseError):
                return bool(self.exchange("rollback to due; release due"))
        return False

    @contextmanager
    def lock_to_build(self, relation: Relation, needs: LockNeeds) -> Iterator[None]:
        is_open = self.in_transaction or not self.is_idle  # a template may have left one so
        if self._can_lock_lazily(needs) and not is_open:
            lock: AbstractContextManager[object] = self._locking_lazily(relation)
        else:
            self.engine.catalog.get(relation)  # later, the listing would precede a `sql_header`
            lock = super().lock_to_build(relation, needs)
        try:
            with lock:
                yield
        finally:
            self._announced, self._answers = [], {}

    @contextmanager
    def _locking_lazily(self, relation: Relation) -> Iterator[BuildLock]:
        """Trust the catalog for now. The first message fails at once if that was wrong."""
        self._lock = BuildLock(relation, self.engine.catalog)
        try:
            yield self._lock
        finally:
            self.rollback()
            self._lock = None

    @property
    def _due_lock(self) -> BuildLock | None:
        return self._lock if self._lock and self._lock.is_due else None

    def _wait_for(self, lock: BuildLock) -> None:
        lock.is_due = False
        try:
            self._wait_for_lock(lock.relation)
            lock.check_type()
        except DatabaseError:
            lock.is_due = True
            raise


def _type(found: Relation | None) -> str | None:
    return found.type if found else None


def _verb(sql: str) -> str:
    return next(POSTGRES_SYNTAX.tokens(sql)).key


def _annotation(sql: str) -> str | None:
    """The server's reply to SQL that only grants, revokes or comments."""
    verb = _verb(sql)
    is_one = verb in _ANNOTATIONS and consists_of(sql, (verb,), POSTGRES_SYNTAX)
    return verb.upper() if is_one and is_closed(sql, POSTGRES_SYNTAX) else None

"""A connection through a pooler, which may give each transaction another session of the server.

So nothing is left in a session when its transaction ends. Settings are local, and are made again
in each transaction. Temporary tables are dropped. A view or table that is built in one
transaction is locked by that transaction. Other locks are held by `SharedLocks`.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import pairwise

from dbt_assets.core.errors import DatabaseError
from dbt_assets.core.relation import Relation
from dbt_assets.engines.connection import ConnectionOwner, LockNeeds, Reply
from dbt_assets.engines.postgres.batching import BEGIN, BatchingConnection, BuildLock
from dbt_assets.engines.postgres.connection import Driver, NeedsOwnTransactionError
from dbt_assets.engines.postgres.shared_locks import SharedLocks
from dbt_assets.sql.tokens import POSTGRES_SYNTAX, Token

_MAY_CONCERN_SESSION = re.compile(
    r"\b(set|reset|set_config|commit|rollback|(pg_)?temp|temporary|prepare|\w+_advisory_lock)", re.I
)
_TEMPORARY = re.compile(r"\b(temp|temporary)\s+(recursive\s+)?(table|view|sequence)\b|\bpg_temp\.")
_CLEANUPS = {
    "discard temp": re.compile(rf"{_TEMPORARY.pattern}|\binto\s+(temp|temporary)\s", re.I).search,
    "deallocate all": re.compile(r"prepare\b", re.I).match,
    "select pg_advisory_unlock_all()": re.compile(r"\bpg_(try_)?advisory_lock", re.I).search,
}
"""What removes each kind of thing from a session, and how to tell a statement that makes one."""


class PooledConnection(BatchingConnection):
    def __init__(
        self,
        engine: ConnectionOwner,
        driver: Driver,
        autocommit: bool,
        settings: dict[str, str],  # the profile's, with their values as SQL
        locks: SharedLocks,
    ) -> None:
        super().__init__(engine, driver, autocommit)
        self._locks = locks
        self._settings = [f"set local {name} to {value}" for name, value in settings.items()]
        self._needs_settings = bool(settings.keys() & {"role", "search_path"})
        self._cleanups: set[str] = set()  # due when the session is given back
        self._is_pinned = False  # it keeps its session until it closes, by being in a transaction
        self._shared_lock = ExitStack()  # a lazy lock, once it has to outlast a transaction

    def exchange(
        self, message: str, fetch: bool = False, limit: int | None = None, queries: int = 0
    ) -> list[Reply]:
        was_idle, settings, cleanups = self.is_idle, list(self._settings), set(self._cleanups)
        text, shift, added = self._localized(message)
        try:
            replies = super().exchange(text, fetch, limit, queries + added)[: queries + 1]
        except DatabaseError as error:
            self._settings, self._cleanups = settings, self._cleanups | cleanups
            error.sql, error.offset = message, error.offset and max(error.offset - shift, 0)
            if self._is_pinned and not (self.in_transaction or self.broken):
                super().exchange(self._restart("rollback"))
            if not (isinstance(error, NeedsOwnTransactionError) and was_idle and self.is_idle):
                raise
            has_others = sum(bool(tokens) for tokens, _ in _statements(message)) > 1
            if self._needs_settings or self.has_own_settings or has_others:
                error.fix = (
                    "Behind a pooler it cannot have a `role`, a `search_path` or a hook's `set`."
                    " Give the user those with `alter role ... set`, or connect directly."
                )
                raise
            return super().exchange(message, fetch, limit)
        if self._is_pinned and not self.in_transaction:
            super().exchange(self._restart("commit"))
        return replies

    def attempt_or(self, statements: Sequence[str], otherwise: Callable[[], None]) -> None:
        super().attempt_or(statements, otherwise)
        if self._is_pinned:  # a refusal must not come with the commit, which would restart
            self.flush()

    def _restart(self, ending: str) -> str:
        """Ends the transaction and begins another. In one message, that keeps the session."""
        return "; ".join([ending, "begin", *self._settings])

    def _localized(self, sql: str) -> tuple[str, int, int]:
        """The SQL in a form that leaves nothing in the session.

        Also how far its statements have moved, and how many follow its last one.
        """
        lacks_settings = self.is_idle
        if not _MAY_CONCERN_SESSION.search(sql):
            text = "; ".join([*(self._settings if lacks_settings else ()), sql])
            return text, len(text) - len(sql), 0
        is_in_block, parts, after = not lacks_settings, list[str](), list[str]()
        for tokens, blank in _statements(sql):
            if not tokens:
                parts.append(blank)
                continue
            keys = [token.key for token in tokens]
            text = _with_local_settings(tokens)
            parts += [*after, *(self._settings if lacks_settings else ())]
            after, lacks_settings = [], False
            if keys[0] in ("commit", "rollback") and not {"to", "chain"} & set(keys):
                parts.append(text + blank)
                if self._is_pinned:
                    after = ["begin", *self._settings]
                    continue
                after = ["begin", *self._cleanups, "commit"] if self._cleanups else []
                self._cleanups, is_in_block, lacks_settings = set(), False, True
                continue
            is_in_block |= keys[0] in ("begin", "start")
            if _is_setting(keys):
                self._settings.append(text)
                self.has_own_settings = True
            code = text[len(tokens[0].before) :]
            self._cleanups |= {cleanup for cleanup, finds in _CLEANUPS.items() if finds(code)}
            if self._cleanups and not is_in_block:  # later statements will look for what it makes
                self._is_pinned = self.has_own_settings = is_in_block = True
                parts.append("begin")
            parts.append(text + blank)
        text = ";".join(parts)
        return "\n;".join([text, *after]), len(text) - len(sql), len(after)

    @contextmanager
    def lock(self, relation: Relation) -> Iterator[None]:
        self.cancelled.clear()
        with self._locks.holding(self, relation):
            try:
                yield
            finally:
                self.rollback()

    def _can_lock_lazily(self, needs: LockNeeds) -> bool:
        return needs.is_one_transaction

    @contextmanager
    def _locking_lazily(self, relation: Relation) -> Iterator[BuildLock]:
        with self._shared_lock, super()._locking_lazily(relation) as lock:
            yield lock

    @property
    def _due_lock(self) -> BuildLock | None:
        """A transaction's own lock ends with it, so the next one needs it again."""
        lock = self._lock if self.is_idle else None
        return lock if lock and lock.key not in self._locks.keys_of(self) else None

    def _with_locking(self, due: list[str]) -> list[str]:
        attempts = lock.attempts("pg_try_advisory_xact_lock") if (lock := self._due_lock) else []
        return [BEGIN, *attempts, *due[1:]] if due[:1] == [BEGIN] else [*attempts, *due]

    def _lock_first(self, is_alone: bool = False) -> None:
        if (lock := self._due_lock) and not self._is_in_block:
            self._wait_for(lock)

    def _wait_for_lock(self, relation: Relation) -> None:
        self._shared_lock.enter_context(self.lock(relation))

    def begin(self) -> None:
        self._lock_first()  # a template begins this one, and may commit it before the build
        super().begin()

    @contextmanager
    def transaction(self, begin: bool = True) -> Iterator[None]:
        if begin:
            super().begin()  # it can hold the lock itself
        with super().transaction(begin=False):
            yield

    def commit(self) -> None:
        ends = self.in_transaction and not self.is_held
        if ends and self._locks.keys_of(self):
            try:
                if self._otherwise:
                    self.flush()  # a swap may wait for long, and the lock be lost meanwhile
                self._locks.confirm(self)
            except DatabaseError:
                self.rollback()
                raise
        super().commit()
        if ends and (lock := self._lock):  # what we have made is no other run's change
            self._lock = None
            self._lock = BuildLock(lock.relation, self.engine.catalog)

    def close(self) -> None:
        if self._cleanups and not self.broken:
            self._is_pinned = False
            with suppress(DatabaseError):
                self.exchange("rollback")
        super().close()


def _statements(sql: str) -> Iterator[tuple[list[Token], str]]:
    """The tokens up to each `;`, if any, and the blanks and comments that follow them."""
    tokens: list[Token] = []
    for token in POSTGRES_SYNTAX.tokens(sql):
        if token.key != ";":
            tokens.append(token)
        else:
            yield tokens, token.before
            tokens = []


def _is_setting(keys: list[str]) -> bool:
    """Whether the statement changes a setting for the rest of a session."""
    if keys[:2] == ["select", "set_config"]:
        return "false" in keys and "from" not in keys
    is_brief = keys[1:2] in (["local"], ["transaction"], ["constraints"])
    return keys[0] in ("set", "reset") and not is_brief


def _with_local_settings(tokens: list[Token]) -> str:
    """The statement, with `set` and `set_config` lasting only as long as the transaction."""
    keys, words = [token.key for token in tokens], [token.text for token in tokens]
    if keys[0] == "set" and _is_setting(keys):
        words[0] += " local"
        if keys[1:2] == ["session"] and keys[2:3] not in (["authorization"], ["characteristics"]):
            words[1] = ""
    calls: list[str] = []  # the name before each open bracket
    for at, (key, following) in enumerate(pairwise(keys)):
        if following == "(":
            calls.append(key)
        elif following == ")" and calls and calls.pop() == "set_config" and key == "false":
            words[at] = "true"
    return "".join(token.before + word for token, word in zip(tokens, words, strict=True))

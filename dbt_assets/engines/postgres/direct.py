"""A connection straight to the server, whose session holds each build's lock.

A lock is given up with the next build's first message, or else after a moment.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from dbt_assets.core.relation import Relation
from dbt_assets.engines.connection import ConnectionOwner, LockNeeds, Reply
from dbt_assets.engines.postgres.batching import BatchingConnection, BuildLock
from dbt_assets.engines.postgres.connection import Driver, lock_key

UNLOCK_SECONDS = 0.1  # the longest that a lock outlasts its build, on an idle connection


class DirectConnection(BatchingConnection):
    def __init__(self, engine: ConnectionOwner, driver: Driver, autocommit: bool) -> None:
        super().__init__(engine, driver, autocommit)
        self._times_locked = 0  # at most: a session can hold a lock several times over
        self._unlocks: list[str] = []
        self._last_unlocks: list[str] = []  # those of the last message
        self._timer: threading.Timer | None = None
        self._sending = threading.RLock()  # the timer has a thread of its own

    def _can_lock_lazily(self, needs: LockNeeds) -> bool:
        return True

    @contextmanager
    def _locking_lazily(self, relation: Relation) -> Iterator[BuildLock]:
        self._times_locked = 0
        try:
            with super()._locking_lazily(relation) as lock:
                yield lock
                if lock.is_due:
                    self._exchange([])
        finally:
            unlock = f"select pg_advisory_unlock({lock_key(relation)})"
            self._unlock_later([unlock] * self._times_locked)

    def _with_locking(self, due: list[str]) -> list[str]:
        """Locks are given up and taken in a transaction that leaves no snapshot behind."""
        statements = self._last_unlocks = self._forget_unlocks()
        if lock := self._due_lock:
            statements = [*statements, *lock.attempts("pg_try_advisory_lock")]
            self._times_locked += 1
        locking = statements and ["begin isolation level read committed", *statements, "commit"]
        return [*locking, *due]

    def _lock_first(self, is_alone: bool = False) -> None:
        if (self._due_lock and not self.in_transaction) or (self._unlocks and is_alone):
            self._exchange([])

    def _wait_for_lock(self, relation: Relation) -> None:
        self.take_lock(relation)
        self._times_locked += 1

    def _exchange(
        self, parts: list[str], fetch: bool = False, limit: int | None = None, queries: int = 0
    ) -> list[Reply]:
        with self._sending:
            if not (parts or self._unlocks or self._due_lock):  # the timer has been quicker
                return []
            return super()._exchange(parts, fetch, limit, queries)

    def _recover(self, has_begin: bool) -> None:
        if self.is_idle:
            self._unlock_later(self._last_unlocks)
        super()._recover(has_begin)

    def _unlock_later(self, unlocks: list[str]) -> None:
        with self._sending:
            self._unlocks += unlocks
            if self._unlocks and not self._timer:
                self._timer = threading.Timer(UNLOCK_SECONDS, self._unlock_now)
                self._timer.daemon = True
                self._timer.start()

    def _unlock_now(self) -> None:
        """Never sets `broken`: a build that has just begun would go on elsewhere, with no lock."""
        with self._sending, suppress(self.driver.Error):  # a lock ends with its session
            if self._timer is threading.current_thread():  # or else a message has taken them
                self.driver.execute("; ".join(self._forget_unlocks())).close()

    def _forget_unlocks(self) -> list[str]:
        if self._timer:
            self._timer.cancel()
        unlocks, self._unlocks, self._timer = self._unlocks, [], None
        return unlocks

    def close(self) -> None:
        with self._sending:
            self._forget_unlocks()
            super().close()

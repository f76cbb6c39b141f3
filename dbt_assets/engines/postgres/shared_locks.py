"""A run's advisory locks behind a pooler: one open transaction holds those of all its threads.

They end with that transaction, so not even a killed run leaves one behind. Their keys are those of
a direct connection, so both kinds of run take turns.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from dbt_assets.core.errors import DatabaseError
from dbt_assets.core.relation import Relation
from dbt_assets.engines.connection import Connection
from dbt_assets.engines.locks import POLL_SECONDS
from dbt_assets.engines.postgres.connection import lock_key, waiting_for

# At a stricter isolation level, its snapshot would hold up vacuums.
_BEGIN = """begin isolation level read committed;
    select set_config(name, '0', true) from pg_settings
    where name in ('idle_in_transaction_session_timeout', 'transaction_timeout');
    savepoint unlocked;"""


class SharedLocks:
    def __init__(self, connect: Callable[[], Connection]) -> None:
        self._connect = connect
        self._session: Connection | None = None
        self._holders: dict[int, Connection] = {}
        self._lost: set[int] = set()  # keys whose session ended while they were held
        self._mutex = threading.Lock()

    @contextmanager
    def holding(self, holder: Connection, relation: Relation) -> Iterator[None]:
        key = lock_key(relation)
        if self._holders.get(key) is holder:
            yield
            return
        if not self._take(key, holder):
            holder.engine.notify(waiting_for(relation))
            while not self._take(key, holder):
                if holder.cancelled.wait(POLL_SECONDS):
                    raise DatabaseError("Cancelled while waiting for another run.")
        try:
            yield
        finally:
            self._release(key)

    def keys_of(self, holder: Connection) -> set[int]:
        return {key for key, found in self._holders.copy().items() if found is holder}

    def confirm(self, holder: Connection) -> None:
        """Raise if the holder has lost a lock, as when a pooler has closed their session."""
        keys = self.keys_of(holder)
        with self._mutex:
            if keys - self._lost:
                with suppress(DatabaseError):
                    self._send("select 1")
            if keys & self._lost:
                cause = "The connection that held this run's locks was closed."
                fix = "Run it again. Check the pooler's limit on idle transactions."
                raise DatabaseError(cause, fix=fix)

    def close(self) -> None:
        self._lost.update(self._holders)
        if session := self._session:
            self._session = None
            session.close()

    @property
    def _held(self) -> set[int]:
        return self._holders.keys() - self._lost

    def _take(self, key: int, holder: Connection) -> bool:
        with self._mutex:
            if key in self._holders:
                return False
            begin = "" if self._held else _BEGIN
            is_taken = self._send(f"{begin} select pg_try_advisory_xact_lock({key})") == [(True,)]
            if is_taken:
                self._holders[key] = holder
            elif begin:
                self._send("rollback")
            return is_taken

    def _release(self, key: int) -> None:
        """Give up all locks and take the others again. Session locks bridge that one message."""
        with self._mutex, suppress(DatabaseError):
            del self._holders[key]
            if key in self._lost:
                self._lost.remove(key)
            elif kept := self._held:
                keys = f"from unnest(array{sorted(kept)}) as key"
                self._send(
                    f"select pg_advisory_lock(key) {keys}; rollback to unlocked;"
                    f" select pg_advisory_xact_lock(key), pg_advisory_unlock(key) {keys}"
                )
            else:
                self._send("rollback")

    def _send(self, sql: str) -> list[tuple[object, ...]]:
        self._session = self._session or self._connect()
        try:
            return self._session.send(sql, fetch=True).rows
        except DatabaseError:
            self.close()
            raise

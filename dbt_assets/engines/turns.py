"""Locks between the runs of one process, for databases that have none of their own."""

import threading
import time
from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from dbt_assets.core.errors import DatabaseError

POLL_SECONDS = 0.1
_locks: defaultdict[Hashable, threading.Lock] = defaultdict(threading.Lock)
_last_turn: dict[Hashable, float] = {}
_registry = threading.Lock()


class Turns:
    """One run's use of the locks."""

    def __init__(self) -> None:
        self.cancelled = threading.Event()
        self._since = time.monotonic()

    def pause(self) -> None:
        if self.cancelled.wait(POLL_SECONDS):
            raise DatabaseError("Cancelled while waiting for another run.")

    @contextmanager
    def take(self, key: Hashable) -> Iterator[bool]:
        """Gives whether the key has had a turn since this run began."""
        with _registry:
            lock = _locks[key]
        while not lock.acquire(blocking=False):
            self.pause()
        try:
            yield _last_turn.get(key, float("-inf")) >= self._since
        finally:
            _last_turn[key] = time.monotonic()
            lock.release()

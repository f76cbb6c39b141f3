"""A session with Fabric, which has no application locks and lets two runs insert the same rows.

Its write conflicts cannot stand in for a lock: they miss what a run read before its transaction,
and a build that takes several. So runs take turns by a lease.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from typing import TYPE_CHECKING, Any

from dbt_assets.core.errors import DatabaseError, DbtAssetsError
from dbt_assets.core.relation import Relation
from dbt_assets.engines.connection import Connection
from dbt_assets.engines.lease import Lease
from dbt_assets.engines.tsql.connection import TsqlConnection

if TYPE_CHECKING:
    from dbt_assets.engines.tsql.engine import Tsql


class FabricLease(Lease):
    """A table of one row."""

    def _create_sql(self, sign: str) -> str:
        return f"select cast('{sign}' as varchar(100)) as holder into {self.table}"

    def _renew_sql(self, sign: str) -> str:
        return f"update {self.table} set holder = '{sign}'"

    def _read(self, connection: Connection) -> str:
        rows = connection.send(f"select holder from {self.table}", fetch=True).rows
        return str(rows[0][0]) if rows else ""


class FabricConnection(TsqlConnection):
    def __init__(self, engine: Tsql) -> None:
        self._leases: list[Lease] = []
        self._cancelled = threading.Event()
        super().__init__(engine)

    def lock_to_replace(self, relation: Relation) -> AbstractContextManager[None]:
        """One transaction replaces it whole, and Fabric's own schema locks keep those apart."""
        return super().lock(relation)

    @contextmanager
    def lock(self, relation: Relation) -> Iterator[None]:
        with super().lock(relation):
            if not relation.identifier:  # a schema that is not made yet has no room for a lease
                yield
                return
            lease = FabricLease(relation, self.engine)
            self._cancelled.clear()
            lease.take(self, self._cancelled)
            self._leases.append(lease)
            try:
                yield
            finally:
                self.rollback()
                self._leases.remove(lease)
                self._release(lease)

    def commit(self) -> None:
        """A lease is read in another session, because this one sees only its own snapshot."""
        try:
            for lease in self._leases:
                if self.in_transaction and lease.is_in_doubt:
                    with closing(self.engine.connect()) as other:
                        lease.confirm(other)
        except DatabaseError:
            self.rollback()
            raise
        super().commit()

    def scan(self, query: str) -> list[tuple[Any, ...]]:
        """It waits for each table that another thread is making, which may take any time."""
        self.send("set lock_timeout -1")
        try:
            return self.query(query)
        finally:
            with suppress(DatabaseError):
                self.send(self.engine.session_options())

    def cancel(self) -> None:
        self._cancelled.set()
        super().cancel()

    def _release(self, lease: Lease) -> None:
        if not (self.broken or self._cancelled.is_set()):
            lease.release(self)
            return
        try:
            with closing(self.engine.connect()) as other:
                lease.release(other)
        except DbtAssetsError:  # the error that brought us here matters more
            lease.abandon()

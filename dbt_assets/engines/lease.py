"""A lock between runs, for a database that has none: a table that only one can create.

The holder keeps writing a new sign of life to it. A sign that a waiting run has seen unchanged for
`EXPIRY_SECONDS` is that of a run that was killed. No clocks need to agree.
"""

import threading
import time
from abc import ABC, abstractmethod
from contextlib import closing, suppress
from uuid import uuid4

from dbt_assets.core.errors import DatabaseError, DbtAssetsError
from dbt_assets.core.events import Message
from dbt_assets.core.files import checksum
from dbt_assets.core.relation import Relation
from dbt_assets.engines.connection import Connection
from dbt_assets.engines.engine import Engine

EXPIRY_SECONDS = 60.0
RENEWALS = 6  # within that time
TRIES = 3
POLL_SECONDS = 1.0


class Lease(ABC):
    def __init__(self, relation: Relation, engine: Engine) -> None:
        name = f"dbt_assets_lock_{checksum(str(relation.identifier).lower())[:16]}"
        self.table = relation.incorporate({"identifier": name}, type="table")
        self.is_untidy = False  # a failure or a killed run may have left working tables
        self._relation = relation
        self._engine = engine
        self._retired: list[Relation] = []
        self._holder = uuid4().hex
        self._renewed = 0.0
        self._renewing = threading.Lock()
        self._released = threading.Event()

    @abstractmethod
    def _create_sql(self, sign: str) -> str:
        """One statement, which fails if the table is there."""

    @abstractmethod
    def _renew_sql(self, sign: str) -> str: ...

    @abstractmethod
    def _read(self, connection: Connection) -> str:
        """The sign that the table has. It fails if there is no table."""

    def take(self, connection: Connection, cancelled: threading.Event) -> None:
        seen, since, unexplained, has_waited = None, 0.0, 0, False
        while refusal := self._create(connection):
            sign = self._sign(connection)
            if self._is_ours(sign):  # only the answer was lost
                break
            unexplained = unexplained + 1 if sign is None else 0
            if unexplained == TRIES:
                raise refusal
            if sign != seen:
                seen, since = sign, time.monotonic()
            has_expired = time.monotonic() - since > EXPIRY_SECONDS
            if sign is not None and has_expired and self._silence(connection, sign):
                self._retire(connection, sign)
            elif sign is not None:
                if not has_waited:
                    text = f"Waiting for another run to finish with {self._relation}."
                    self._engine.notify(Message("info", text))
                has_waited = True
                if cancelled.wait(POLL_SECONDS):
                    raise DatabaseError("Cancelled while waiting for another run.")
        threading.Thread(target=self._keep_alive, daemon=True).start()

    @property
    def is_in_doubt(self) -> bool:
        """Whether it has missed so many renewals that another run may soon take it."""
        return time.monotonic() - self._renewed > EXPIRY_SECONDS / 2

    def confirm(self, connection: Connection) -> None:
        """Renew it if that is due. A process that was suspended may find it gone."""
        with self._renewing:
            now = time.monotonic()
            if self._released.is_set() or now - self._renewed < EXPIRY_SECONDS / RENEWALS:
                return
            if not self._is_ours(self._sign(connection)):
                cause = f"This run was silent for so long that another took over {self._relation}."
                raise DatabaseError(cause, fix="Run it again.")
            connection.send(self._renew_sql(self._new_sign()))
            self._renewed = now

    def release(self, connection: Connection) -> None:
        """If this fails, the lock expires."""
        with suppress(DatabaseError):
            try:
                self.confirm(connection)
            finally:
                self.abandon()
            if self.is_untidy:
                self._clear_up(connection)
            connection.drop(self.table)

    def abandon(self) -> None:
        """Stop renewing it."""
        with self._renewing:
            self._released.set()

    def _create(self, connection: Connection) -> DatabaseError | None:
        self._renewed = time.monotonic()
        try:
            connection.send(self._create_sql(self._new_sign()))
        except DatabaseError as error:
            return error
        return None

    def _silence(self, connection: Connection, sign: str) -> bool:
        """Stop what the sign's holder has left running. Gives whether it can write no more."""
        return True

    def _retire(self, connection: Connection, sign: str) -> None:
        """Of several runs that find it expired, only one can give it this name."""
        expired = self.table.incorporate({"identifier": f"{self.table.identifier}_{sign[:16]}"})
        try:
            connection.rename(self.table, expired)
        except DatabaseError:
            if self._sign(connection) == sign:
                raise
        else:
            self._retired.append(expired)
            self.is_untidy = True

    def _clear_up(self, connection: Connection) -> None:
        for table in self._retired:
            connection.drop(table)

    def _keep_alive(self) -> None:
        while not self._released.wait(EXPIRY_SECONDS / RENEWALS):
            with suppress(DbtAssetsError), closing(self._engine.connect()) as connection:
                self.confirm(connection)

    def _sign(self, connection: Connection) -> str | None:
        try:
            return self._read(connection)
        except DatabaseError:
            table = self.table
            if connection.relations(table.database, str(table.schema), table.identifier):
                return ""
            return None

    def _new_sign(self) -> str:
        return f"{self._holder}_{uuid4().hex}"

    def _is_ours(self, sign: str | None) -> bool:
        return bool(sign and sign.startswith(self._holder))

"""A lock between runs, for a database that has none: an empty table that only one can create.

The holder rewrites the table's comment as a sign of life. A comment that a waiting run has seen
unchanged for `EXPIRY_SECONDS` is that of a run that was killed. No clocks need to agree.
"""

import re
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from uuid import uuid4

from dbt_assets.core.errors import DatabaseError
from dbt_assets.core.files import checksum
from dbt_assets.core.relation import Relation
from dbt_assets.engines.connection import Connection
from dbt_assets.engines.trino.statements import definition

EXPIRY_SECONDS = 60.0
RENEWALS = 6  # within that time
TRIES = 3
_SIGN = re.compile(r"^COMMENT '(\w*)", re.MULTILINE)


class Lease:
    def __init__(self, relation: Relation, connect: Callable[[], Connection]) -> None:
        name = f"dbt_assets_lock_{checksum(str(relation.identifier).lower())[:16]}"
        self.table = relation.incorporate({"identifier": name}, type="table")
        self.is_untidy = False  # a failure or a killed run may have left working tables
        self._relation = relation
        self._connect = connect
        self._holder = uuid4().hex
        self._renewed = 0.0
        self._renewing = threading.Lock()
        self._released = threading.Event()

    def take(self, connection: Connection, wait: Callable[[], None]) -> None:
        seen, since, unexplained = None, 0.0, 0
        while refusal := self._create(connection):
            sign = self._sign(connection)
            if self._is_ours(sign):  # only the answer was lost
                break
            unexplained = unexplained + 1 if sign is None else 0
            if unexplained == TRIES:
                raise refusal
            if sign != seen:
                seen, since = sign, time.monotonic()
            if sign is not None and time.monotonic() - since > EXPIRY_SECONDS:
                self._retire(connection, sign)
            elif sign is not None:
                wait()
        threading.Thread(target=self._keep_alive, daemon=True).start()

    def confirm(self, connection: Connection) -> None:
        """Renew it if that is due. A process that was suspended may find it gone."""
        with self._renewing:
            now = time.monotonic()
            if self._released.is_set() or now - self._renewed < EXPIRY_SECONDS / RENEWALS:
                return
            if not self._is_ours(self._sign(connection)):
                cause = f"This run was silent for so long that another took over {self._relation}."
                raise DatabaseError(cause, fix="Run it again.")
            connection.send(f"comment on table {self.table} is '{self._new_sign()}'")
            self._renewed = now

    def release(self, connection: Connection) -> None:
        """If this fails, the lock expires."""
        with suppress(DatabaseError):
            try:
                self.confirm(connection)
            finally:
                with self._renewing:
                    self._released.set()
            if self.is_untidy:
                self._clear_up(connection)
            connection.drop(self.table)

    def _create(self, connection: Connection) -> DatabaseError | None:
        self._renewed = time.monotonic()
        try:
            connection.send(
                f"create table {self.table} (held boolean) comment '{self._new_sign()}'"
            )
        except DatabaseError as error:
            return error
        return None

    def _retire(self, connection: Connection, sign: str) -> None:
        """Of several runs that find it expired, only one can give it this name."""
        expired = self.table.incorporate({"identifier": f"{self.table.identifier}_{sign[:16]}"})
        try:
            connection.rename(self.table, expired)
        except DatabaseError:
            if self._sign(connection) == sign:
                raise
        else:
            self.is_untidy = True

    def _clear_up(self, connection: Connection) -> None:
        relation = self._relation
        name, lock = re.escape(str(relation.identifier).lower()), self.table.identifier
        leftover = re.compile(rf"{name}__dbt_(tmp|\w+_staged)|{lock}_\w+")
        found = connection.relations(relation.database, str(relation.schema), None)
        for identifier in filter(leftover.fullmatch, found):
            connection.drop(
                relation.incorporate({"identifier": identifier}, type=found[identifier])
            )

    def _keep_alive(self) -> None:
        while not self._released.wait(EXPIRY_SECONDS / RENEWALS):
            with suppress(DatabaseError), closing(self._connect()) as connection:
                self.confirm(connection)

    def _sign(self, connection: Connection) -> str | None:
        try:
            found = _SIGN.search(definition(connection, self.table))
        except DatabaseError:
            table = self.table
            if connection.relations(table.database, str(table.schema), table.identifier):
                return ""
            return None
        return found[1] if found else ""

    def _new_sign(self) -> str:
        return f"{self._holder}_{uuid4().hex}"

    def _is_ours(self, sign: str | None) -> bool:
        return bool(sign and sign.startswith(self._holder))

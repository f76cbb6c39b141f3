"""What we remember about a node from one run to the next, kept in the warehouse.

The entries are in one table beside the node's, so they share its transaction, its permissions and
its fate when the schema is dropped. Writers only add rows, which conflicts on no engine; the
latest row of a topic counts. The table is made by the first `open`, and by nothing else.
"""

import threading
from contextlib import suppress

from dbt_assets.core.errors import DatabaseError, DataError
from dbt_assets.core.time import now
from dbt_assets.materializations.build import Build

TABLE = "dbt_assets_ledger"
FORMAT = 1
ROWS_BEFORE_PRUNING = 20

_creating = threading.Lock()


class Ledger:
    """One topic of one node. Use it while holding the node's lock."""

    def __init__(self, build: Build, topic: str) -> None:
        self._build = build
        self._table = build.relation.incorporate({"identifier": TABLE}, type="table")
        self._entry = topic, str(build.relation.identifier)

    def open(self) -> str | None:
        """Get ready to write, and give the latest value. Call it outside a transaction."""
        self._create_table()
        build = self._build
        query = build.macro("ledger_entries_sql", self._table, *self._entry)
        if not (rows := build.connection.query(query)):
            return None
        written_at, version, value = max(rows)
        if version > FORMAT:
            cause = f"{self._table} was written by a newer dbt-assets, in format {version}."
            raise DataError(cause, build.node.where, "Upgrade dbt-assets.")
        if len(rows) > ROWS_BEFORE_PRUNING:
            with suppress(DatabaseError):  # it met another node's pruning, and can wait
                self._run("ledger_prune_sql", *self._entry, written_at)
        return str(value)

    def write(self, value: str) -> None:
        self._run("ledger_add_sql", *self._entry, f"{now():%Y-%m-%dT%H:%M:%S.%f}", FORMAT, value)

    def _create_table(self) -> None:
        catalog = self._build.engine.catalog
        if catalog.get(self._table) is None:
            with _creating, self._build.connection.lock(self._table):
                if catalog.refresh(self._table) is None:
                    self._run("ledger_create_sql")
                    catalog.add(self._table)

    def _run(self, macro: str, *arguments: object) -> None:
        self._build.connection.execute(self._build.macro(macro, self._table, *arguments))

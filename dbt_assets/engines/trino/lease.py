"""Trino's lock between runs: an empty table, whose comment is the sign of life."""

import re

from dbt_assets.engines.connection import Connection
from dbt_assets.engines.lease import Lease
from dbt_assets.engines.trino.statements import definition

_SIGN = re.compile(r"^COMMENT '(\w*)", re.MULTILINE)


class TrinoLease(Lease):
    def _create_sql(self, sign: str) -> str:
        return f"create table {self.table} (held boolean) comment '{sign}'"

    def _renew_sql(self, sign: str) -> str:
        return f"comment on table {self.table} is '{sign}'"

    def _read(self, connection: Connection) -> str:
        found = _SIGN.search(definition(connection, self.table))
        return found[1] if found else ""

    def _clear_up(self, connection: Connection) -> None:
        relation = self._relation
        name, lock = re.escape(str(relation.identifier).lower()), self.table.identifier
        leftover = re.compile(rf"{name}__dbt_(tmp|\w+_staged)|{lock}_\w+")
        found = connection.relations(relation.database, str(relation.schema), None)
        for identifier in filter(leftover.fullmatch, found):
            connection.drop(
                relation.incorporate({"identifier": identifier}, type=found[identifier])
            )

"""What Fabric and SQL Server share as engines."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, cast

from msgspec.structs import asdict

from dbt_assets.core.events import Notify
from dbt_assets.core.relation import Relation
from dbt_assets.engines.catalog import UncachedCatalog
from dbt_assets.engines.engine import Facts
from dbt_assets.engines.odbc import odbc_pool
from dbt_assets.engines.server import ServerEngine
from dbt_assets.engines.settings import read_settings
from dbt_assets.engines.tsql.column import TsqlColumn
from dbt_assets.engines.tsql.faults import Fault
from dbt_assets.engines.tsql.login import Login
from dbt_assets.engines.tsql.settings import TsqlSettings
from dbt_assets.engines.tsql.sql import statements
from dbt_assets.engines.tsql.sql.ctes import flatten
from dbt_assets.engines.tsql.sql.ordinals import spell_out_ordinals
from dbt_assets.project.profile import Target

if TYPE_CHECKING:
    import sqlalchemy

    from dbt_assets.engines.tsql.connection import TsqlConnection

_PRIVATE = ("password", "client_secret", "access_token", "credential_kwargs")


def tsql_facts(dialect: str, **differences: Any) -> Facts:
    return Facts(
        dialects=(dialect, "tsql"),
        column=TsqlColumn,
        max_identifier_bytes=128,
        renames_views=False,
        keyed_strategy="merge",
        sql_dialect="tsql",
        **differences,
    )


class Tsql(ServerEngine):
    SETTINGS: ClassVar[type[TsqlSettings]]
    DEFAULT_AUTHENTICATION: ClassVar[str]

    def __init__(self, target: Target, notify: Notify) -> None:
        super().__init__(target, notify)
        self.settings = read_settings(target, self.SETTINGS)
        self.database, self.schema = self.settings.database, self.settings.schema
        self.login = Login(self.settings, self.DEFAULT_AUTHENTICATION, target.settings.where)
        # The collation decides which names are the same, so the server gets them as written.
        self.catalog = UncachedCatalog(lambda: self.connection, lambda name, quoted: name)

    @abstractmethod
    def session_options(self) -> str:
        """What each new session runs first."""

    def advice(self, fault: Fault) -> str | None:
        """How to mend a statement that this product refused."""
        return None

    def create_pool(self) -> sqlalchemy.Engine:
        return odbc_pool(self.login.connect)

    def public_settings(self) -> dict[str, Any]:
        values = asdict(self.settings) | {"server": self.settings.host, "UID": self.settings.user}
        return {key: value for key, value in values.items() if key not in _PRIVATE}

    def accepted(self, sql: str) -> str:
        return flatten(spell_out_ordinals(sql), lambda: self._is_case_sensitive)

    @cached_property
    def _is_case_sensitive(self) -> bool:
        query = "select case when 'a' = 'A' then 0 else 1 end as differs"
        return bool(self.connection.send(query, fetch=True).rows[0][0])

    def adapter_methods(self) -> dict[str, Callable[..., Any]]:
        def current() -> str:
            return cast("TsqlConnection", self.connection).database

        def in_database(relation: Relation, sql: str) -> str:
            return statements.in_database(relation.database, current(), self.accepted(sql))

        return {
            "accepted": self.accepted,
            "drop_sql": lambda relation: statements.drop(relation, current()),
            "rename_sql": lambda old, new, column=None: statements.rename(
                old, new, current(), column
            ),
            "in_database": in_database,
            "condition": lambda expression: statements.condition(str(expression)),
            "limited": statements.limited,
            "text": lambda value: statements.text(str(value)),
        }

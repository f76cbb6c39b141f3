"""SQL Server and Azure SQL."""

from collections.abc import Iterator
from contextlib import contextmanager

from dbt_assets.core.errors import DatabaseError
from dbt_assets.core.files import checksum
from dbt_assets.core.relation import Relation
from dbt_assets.engines.connection import Connection
from dbt_assets.engines.tsql.connection import TsqlConnection
from dbt_assets.engines.tsql.engine import Tsql, tsql_facts
from dbt_assets.engines.tsql.settings import TsqlSettings


class SqlServerSettings(TsqlSettings, frozen=True, kw_only=True):
    port: int | None = 1433
    xact_abort: bool = True


class SqlServer(Tsql):
    facts = tsql_facts("sqlserver")
    SETTINGS = SqlServerSettings
    DEFAULT_AUTHENTICATION = "sql"
    settings: SqlServerSettings

    def stored_name(self, name: str, quoted: bool) -> str:
        return name.lower()  # as the default collation has it

    def session_options(self) -> str:
        return f"set xact_abort {'on' if self.settings.xact_abort else 'off'}"

    def connect(self) -> Connection:
        return SqlServerConnection(self)


class SqlServerConnection(TsqlConnection):
    SCAN_HINT = " with (nolock)"

    @contextmanager
    def lock(self, relation: Relation) -> Iterator[None]:
        name = checksum(relation.render().lower())[:32]
        which = f"@Resource = 'dbt-assets {name}', @LockOwner = 'Session'"
        with super().lock(relation):
            [(status,)] = self.query(
                f"declare @status int; exec @status = sp_getapplock {which},"
                " @LockMode = 'Exclusive', @LockTimeout = -1; select @status"
            )
            if status < 0:
                raise DatabaseError(f"Could not lock {relation}: sp_getapplock gave {status}.")
            try:
                yield
            finally:
                self.rollback()
                if not self.broken:
                    self.send(f"exec sp_releaseapplock {which}")

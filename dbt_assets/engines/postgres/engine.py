"""PostgreSQL's dialect and settings, and connecting to it."""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from dbt_assets.core.errors import DatabaseError, ProjectError, UnreachableError
from dbt_assets.core.relation import Relation
from dbt_assets.engines.connection import Connection, literal
from dbt_assets.engines.dialect import Capabilities, Dialect
from dbt_assets.engines.engine import Engine, Setup
from dbt_assets.engines.postgres.connection import PostgresColumn, PostgresConnection
from dbt_assets.engines.postgres.direct import DirectConnection
from dbt_assets.engines.postgres.pooled import PooledConnection
from dbt_assets.engines.postgres.shared_locks import SharedLocks
from dbt_assets.engines.postgres.views import ViewKeepingConnection
from dbt_assets.engines.settings import Settings, read_settings
from dbt_assets.sql.tokens import POSTGRES_SYNTAX

RETRY_SECONDS = 1
_LOGIN_REFUSED = re.compile("authentication|password|does not exist|pg_hba")
_LIBPQ_KEYS = (
    *("host", "port", "user", "password", "application_name", "connect_timeout"),
    *("keepalives_idle", "sslmode", "sslcert", "sslkey", "sslrootcert"),
)


class PostgresSettings(Settings, frozen=True, kw_only=True):
    ALIASES: ClassVar = {"dbname": "database", "pass": "password"}
    PRIVATE: ClassVar = ("password",)

    host: str
    port: int = 5432
    user: str
    password: str | None = None
    database: str
    schema: str
    role: str | None = None
    search_path: str | None = None
    connect_timeout: int = 10
    keepalives_idle: int = 0
    retries: int = 1
    sslmode: str | None = None
    sslcert: str | None = None
    sslkey: str | None = None
    sslrootcert: str | None = None
    application_name: str = "dbt"
    autocommit: bool = False


class Postgres(Engine):
    dialect = Dialect(
        macros={"postgres": Path(__file__).with_name("macros")},
        sqlglot="postgres",
        syntax=POSTGRES_SYNTAX,
        column=PostgresColumn,
        case="lower",
        max_identifier_bytes=63,
    )
    capabilities = Capabilities()

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.settings = read_settings(self.target, PostgresSettings)
        self.database, self.schema = self.settings.database, self.settings.schema
        self._local_settings: dict[str, str] | None = None  # once a pooler has been found
        self._shared_locks = SharedLocks(partial(self._open, ViewKeepingConnection))

    def public_settings(self) -> dict[str, Any]:
        return self.settings.public() | {"dbname": self.database}

    def check_name(self, relation: Relation) -> None:
        super().check_name(relation)
        if (relation.database or self.database).strip('"').lower() != self.database.lower():
            cause = (
                f"Cannot build {relation}: PostgreSQL reaches only the database '{self.database}'."
            )
            raise ProjectError(cause, fix="Remove the config `database`, or use another target.")

    def connect(self) -> Connection:
        if self._local_settings is None:
            connection = self._open(DirectConnection)
            is_pooled, settings = self._set_up(connection)
            if not is_pooled:
                return connection
            connection.close()
            self._local_settings = settings
        return self._open(
            partial(PooledConnection, settings=self._local_settings, locks=self._shared_locks)
        )

    def close(self) -> None:
        super().close()
        self._shared_locks.close()

    def _set_up(self, connection: PostgresConnection) -> tuple[bool, dict[str, str]]:
        """Make the profile's settings in one statement, unless a pooler would pass them on.

        Gives whether there is a pooler, and the settings' values as SQL. A pooler tells its client
        a process id of its own making, as no one process will serve it.
        """
        is_pooled = f"pg_backend_pid() <> {connection.driver.info.backend_pid}"
        role, search_path = self.settings.role, self.settings.search_path
        wanted = {"search_path": literal(search_path)} if search_path else {}
        if role:  # as in SQL, its case folds unless it is quoted; or else it is taken as it is
            wanted["role"] = f"""coalesce((
                select cast(rolname as text) from pg_roles
                where {literal(role)} = '"' || rolname || '"' or rolname = lower({literal(role)})
            ), {literal(role)})"""

        def make(settings: dict[str, str]) -> tuple[bool, dict[str, str]]:
            calls = [f"set_config('{n}', {value}, {is_pooled})" for n, value in settings.items()]
            query = f"select {', '.join([is_pooled, *calls])}"
            [(answer, *values)] = connection.send(query, fetch=True).rows
            return answer, {n: _as_sql(n, v) for n, v in zip(settings, values, strict=True)}

        with suppress(DatabaseError):  # old servers lack it: it ends the query of a killed client
            return make({"client_connection_check_interval": "'1s'"} | wanted)
        return make(wanted)

    def _open(
        self, kind: Callable[..., PostgresConnection], attempt: int = 0
    ) -> PostgresConnection:
        try:
            import psycopg
        except ImportError:
            fix = "Install dbt-assets with the extra `postgres`."
            raise ProjectError("The PostgreSQL driver psycopg is missing.", fix=fix) from None
        from dbt_assets.engines.postgres.infinity import read_infinities

        given = {key: value for key in _LIBPQ_KEYS if (value := getattr(self.settings, key))}
        try:
            driver = psycopg.connect(
                dbname=self.database, autocommit=True, prepare_threshold=None, **given
            )
        except psycopg.Error as error:
            cause = str(error).strip()
        else:
            read_infinities(driver)
            return kind(self, driver, self.settings.autocommit)
        if attempt < self.settings.retries and not _LOGIN_REFUSED.search(cause):
            time.sleep(RETRY_SECONDS)
            return self._open(kind, attempt + 1)
        fix = "Check that the server is up, and the target's settings."
        raise UnreachableError(cause, self.target.settings.where(), fix)


def _as_sql(name: str, value: str) -> str:
    """A setting's value as `set` takes it."""
    if name != "search_path":
        return literal(value)
    schemas = re.findall(r'(?:"[^"]*")+|[^\s,]+', value)
    return ", ".join(name if name[0] == '"' else literal(name.lower()) for name in schemas) or "''"


ENGINE = Postgres

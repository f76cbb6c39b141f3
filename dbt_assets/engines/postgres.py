"""PostgreSQL, through psycopg 3."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, ClassVar

from msgspec.structs import asdict

from dbt_assets.core.column import Column
from dbt_assets.core.csv_rows import CsvRows
from dbt_assets.core.errors import DatabaseError, ProjectError, UnreachableError
from dbt_assets.core.events import Notify
from dbt_assets.core.files import checksum
from dbt_assets.core.relation import Relation
from dbt_assets.engines.connection import Connection, literal
from dbt_assets.engines.engine import Facts
from dbt_assets.engines.server import ServerConnection, ServerEngine
from dbt_assets.engines.settings import Settings, read_settings
from dbt_assets.project.profile import Target

if TYPE_CHECKING:
    import sqlalchemy

_LIBPQ_KEYS = ("connect_timeout", "sslmode", "sslcert", "sslkey", "sslrootcert", "application_name")
_RELATION_TYPES = {"r": "table", "p": "table", "f": "table", "v": "view", "m": "materialized_view"}


class PostgresSettings(Settings, frozen=True, kw_only=True):
    ALIASES: ClassVar = {"dbname": "database", "pass": "password"}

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


class Postgres(ServerEngine):
    facts = Facts(dialects=("postgres",), max_identifier_bytes=63)

    def __init__(self, target: Target, notify: Notify) -> None:
        super().__init__(target, notify)
        self.settings = read_settings(target, PostgresSettings)
        self.database, self.schema = self.settings.database, self.settings.schema

    def public_settings(self) -> dict[str, Any]:
        values = asdict(self.settings) | {"dbname": self.database}
        del values["password"]
        return values

    def create_pool(self) -> sqlalchemy.Engine:
        import sqlalchemy

        settings = self.settings
        url = sqlalchemy.URL.create(
            "postgresql+psycopg",
            settings.user,
            settings.password or None,
            settings.host,
            settings.port,
            settings.database,
        )
        arguments = {key: getattr(settings, key) for key in (*_LIBPQ_KEYS, "keepalives_idle")}
        try:
            return sqlalchemy.create_engine(
                url,
                connect_args={
                    "prepare_threshold": None,
                    **{k: v for k, v in arguments.items() if v},
                },
                isolation_level="AUTOCOMMIT",
                poolclass=sqlalchemy.NullPool,
                use_native_hstore=False,
            )
        except ImportError:
            fix = "Install dbt-assets with the extra `postgres`."
            raise ProjectError("The PostgreSQL driver psycopg is missing.", fix=fix) from None

    def connect(self) -> Connection:
        pool = self.pool
        try:
            connection = PostgresConnection(pool)
        except pool.dialect.loaded_dbapi.Error as error:
            fix = "Check that the server is up, and the target's settings."
            raise UnreachableError(str(error).strip(), self.target.settings.where(), fix) from None
        for name in ("role", "search_path"):
            if value := getattr(self.settings, name):
                connection.send(f"select set_config('{name}', {literal(value)}, false)")
        return connection


class PostgresConnection(ServerConnection):
    def explain(self, error: Any) -> DatabaseError:
        self.broken = self.driver.closed
        details = error.diag
        lines = (
            details.message_primary or str(error),
            details.message_detail,
            details.message_hint,
        )
        problem = DatabaseError("\n".join(filter(None, lines)))
        problem.offset = int(details.statement_position) - 1 if details.statement_position else None
        problem.transient = error.sqlstate in ("40001", "40P01")  # serialization failure, deadlock
        return problem

    def schemas(self, database: str | None) -> list[str]:
        return [name for (name,) in self.query("select nspname from pg_namespace")]

    def relations(self, database: str | None, schema: str, name: str | None) -> dict[str, str]:
        rows = self.query(
            "select relname, relkind from pg_class join pg_namespace n on n.oid = relnamespace"
            f" where nspname = {literal(schema)}"
            + (f" and relname = {literal(name)}" if name else "")
        )
        return {name: _RELATION_TYPES[kind] for name, kind in rows if kind in _RELATION_TYPES}

    def columns(self, relation: Relation) -> list[Column]:
        rows = self.query(
            "select attname, format_type(atttypid, atttypmod) from pg_attribute"
            f" where attrelid = {_oid(relation)} and attnum > 0 and not attisdropped"
            " order by attnum"
        )
        return [Column.from_description(name, dtype) for name, dtype in rows]

    def describe(self, query: str) -> list[Column]:
        probe = Relation(identifier="dbt_assets_probe", type="view")
        self.execute(f"create temporary view {probe} as (\n{query}\n)")
        columns = self.columns(probe)
        self.drop(probe)
        return columns

    def load(self, table: Relation, rows: CsvRows) -> None:
        statement = f"copy {table} from stdin (format csv, encoding 'UTF8')"
        try:
            with self.driver.cursor() as cursor, cursor.copy(statement) as copy:
                for chunk in rows.chunks():
                    copy.write(chunk)
        except self.driver_error as error:
            raise self.explain(error) from None

    def cancel(self) -> None:
        self.driver.cancel_safe()

    @contextmanager
    def lock(self, relation: Relation) -> Iterator[None]:
        key = int(checksum(f"{relation.schema}.{relation.identifier}")[:15], 16)
        self.send(f"select pg_advisory_lock({key})")
        try:
            yield
        finally:
            if not self.broken:
                self.rollback()
                self.send(f"select pg_advisory_unlock({key})")

    def swap(self, staged: Relation, existing: Relation) -> None:
        """Views follow a table through a rename, so they are defined again on its successor."""
        views = self.query(
            "select distinct cast(cast(v.oid as regclass) as text), pg_get_viewdef(v.oid),"
            " array_to_string(v.reloptions, ', ')"
            " from pg_depend d join pg_rewrite r on r.oid = d.objid"
            " join pg_class v on v.oid = r.ev_class"
            f" where d.classid = cast('pg_rewrite' as regclass) and d.refobjid = {_oid(existing)}"
            " and v.oid <> d.refobjid and v.relkind = 'v'"
        )
        if not views:
            super().swap(staged, existing)
            return
        retired = existing.incorporate({"identifier": f"retired_{checksum(str(existing))[:32]}"})
        self.rename(existing, retired)
        self.rename(staged, existing)
        for name, query, options in views:
            self.send(
                f"create or replace view {name} {f'with ({options})' if options else ''} as {query}"
            )
        self.drop(retired)


def _oid(relation: Relation) -> str:
    return f"to_regclass({literal(relation.render())})"

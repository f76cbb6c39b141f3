"""`adapter`, as templates know it. While parsing it touches no database, and finds nothing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar, cast

from msgspec import Struct
from msgspec.structs import replace

from dbt_assets.core.column import Column
from dbt_assets.core.csv_rows import as_csv_rows
from dbt_assets.core.errors import TemplateError, did_you_mean
from dbt_assets.core.relation import Relation
from dbt_assets.sql.edits import with_values
from dbt_assets.templating.api import Api, Index
from dbt_assets.templating.columns import Columns
from dbt_assets.templating.keys import Key, key_of
from dbt_assets.templating.scope import Scope

if TYPE_CHECKING:
    from dbt_assets.templating.responses import StatementResult

STRATEGIES = ("append", "delete+insert", "merge", "microbatch")
F = TypeVar("F", bound=Callable[..., Any])


class _Flag(Struct, frozen=True):
    no_warn: bool  # dbt's name for its value

    def __bool__(self) -> bool:
        return self.no_warn


def _while_parsing(placeholder: Callable[[], Any]) -> Callable[[F], F]:
    """While parsing, the decorated method is not run, and `placeholder()` is its result."""

    def decorate(method: F) -> F:
        @wraps(method)
        def guarded(self: Adapter, *args: Any, **kwargs: Any) -> Any:
            return method(self, *args, **kwargs) if self._run else placeholder()

        return cast("F", guarded)

    return decorate


_needs_database = _while_parsing(lambda: None)


class Adapter:
    def __init__(self, scope: Scope, run: Callable[..., StatementResult] | None = None) -> None:
        self._scope = scope
        self._engine = scope.invocation.engine
        self._run = run
        self._dispatched: dict[tuple[str, str | None], Callable[..., Any]] = {}
        vars(self).update(vars(Api(self._engine)))  # `adapter.Relation` and `adapter.Column`
        vars(self).update(self._engine.adapter_methods())
        for name, method in self._engine.database_methods().items():
            setattr(self, name, method if run else lambda *args, **kwargs: None)

    def _call(self, name: str, *args: Any) -> Any:
        """Call a macro that any package may replace, in the scope of the package that does."""
        scope = self._scope
        package = scope.invocation.macros.replacing_package(name)
        if package and package not in (scope.node.package, scope.invocation.project.name):
            scope = type(scope)(scope.invocation, replace(scope.node, package=package))
        return scope.call(name, *args)

    @property
    def behavior(self) -> dict[str, _Flag]:
        """The `flags` of dbt_project.yml. One that is not set is off."""
        flags = self._scope.invocation.project.flags
        return defaultdict(lambda: _Flag(False), {k: _Flag(bool(v)) for k, v in flags.items()})

    @property
    def config(self) -> object:
        return self._scope.runtime_config()

    def type(self) -> str:
        return self._engine.target.type

    def dispatch(self, macro_name: str, macro_namespace: str | None = None) -> Callable[..., Any]:
        if "." in macro_name or not isinstance(macro_namespace or "", str):
            fix = "Write adapter.dispatch('macro_name', 'package_name')."
            raise TemplateError(f"Cannot dispatch '{macro_name}' like this.", fix=fix)
        key, scope = (macro_name, macro_namespace or None), self._scope
        if key in self._dispatched:
            return self._dispatched[key]
        macro = scope.invocation.macros.dispatch(*key, scope.node.package)
        function = scope.macro(macro)
        if macro.unique_id in scope.called:  # from then on it needs no wrapper
            self._dispatched[key] = function
        return function

    def quote(self, identifier: object) -> str:
        return self._engine.quote(str(identifier))

    def string_literal(self, text: object) -> str:
        return self._engine.dialect.literal(str(text))

    def stored_name(self, name: str) -> str:
        """An unquoted name, as the database's catalog spells it."""
        return self._engine.stored_name(name, False)

    def quote_as_configured(self, identifier: str, quote_key: str) -> str:
        return (
            self.quote(identifier) if self._engine.quote_policy.get_part(quote_key) else identifier
        )

    def quote_seed_column(self, column: str, quote_config: bool | None) -> str:
        return self._engine.dialect.seed_column_name(column, quote_config)

    def verify_database(self, database: str) -> str:
        """Do nothing: each engine refuses, by itself, a database that it cannot reach."""
        return ""

    def warn_once(self, msg: str) -> str:
        if msg not in (given := self._scope.invocation.warned_once):
            given.add(msg)
            self._scope.warn(msg, "AdapterEventWarning")
        return ""

    def valid_incremental_strategies(self) -> list[str]:
        return list(STRATEGIES)

    def get_incremental_strategy_macro(
        self, model_context: object, strategy: str | None
    ) -> Callable[..., Any]:
        name = f"get_incremental_{(strategy or 'default').replace('+', '_')}_sql"
        if (macro := self._scope.get(name)) is None:
            otherwise = f"Use {', '.join(STRATEGIES)}, or define {name}."
            fix = did_you_mean(str(strategy), STRATEGIES, otherwise)
            where = self._scope.node.line_of("incremental_strategy")
            raise TemplateError(f"There is no incremental strategy '{strategy}'.", where, fix)
        return cast("Callable[..., Any]", macro)

    def as_table(self, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> Any:
        from dbt_assets.templating.tables import agate_table

        return agate_table(columns, rows)

    def convert_type(self, agate_table: Any, col_idx: int) -> str:
        from dbt_assets.templating.tables import seed_column

        return str(self._scope.call("seed_column_type", seed_column(agate_table, col_idx))).strip()

    @_needs_database
    def load_rows(self, relation: Relation, agate_table: Any) -> None:
        if agate_table.rows:
            with as_csv_rows(agate_table.rows) as rows:
                self._engine.connection.load(relation, rows)

    def standardize_grants_dict(self, grants_table: Any) -> dict[str, list[str]]:
        grants: dict[str, list[str]] = {}
        for row in grants_table:
            grants.setdefault(row["privilege_type"], []).append(row["grantee"])
        return grants

    def parse_index(self, raw_index: Mapping[str, Any]) -> Index:
        self._scope.call("index_columns", raw_index)  # which refuses one without columns
        return Index(raw_index["columns"], bool(raw_index.get("unique")), raw_index.get("type"))

    def render_raw_columns_constraints(self, raw_columns: Mapping[str, Any]) -> list[str]:
        return [
            " ".join(
                [
                    self.quote(column["name"]) if column.get("quote") else column["name"],
                    column["data_type"],
                    *self.render_raw_model_constraints(column.get("constraints") or ()),
                ]
            )
            for column in raw_columns.values()
        ]

    def render_raw_model_constraints(self, raw_constraints: Iterable[Any]) -> list[str]:
        scope = self._scope
        clauses = (scope.call("constraint_sql", raw, scope.this()) for raw in raw_constraints)
        return [text for clause in clauses if (text := str(clause).strip())]

    def has_sessions(self) -> bool:
        return self._engine.capabilities.sessions

    def is_overridden(self, macro_name: str) -> bool:
        return self._scope.invocation.macros.is_overridden(macro_name, self._scope.node.package)

    def key_of(self, rows: object, unique_key: object) -> Key:
        return key_of(rows, unique_key, self._engine.capabilities.matches_null_keys)

    def column_among(self, columns: Sequence[object], written: str) -> str:
        """The quoted name of the column that a config means, or else the config as written."""
        known = Columns(self._engine, (c for c in columns if isinstance(c, Column)))
        return found.quoted if (found := known.named(written)) else written

    def sibling(self, relation: Relation, suffix: str) -> Relation:
        return self._engine.sibling(relation, suffix)

    @_while_parsing(lambda: (None, None))
    def execute(
        self, sql: str, auto_begin: bool = False, fetch: bool = False, limit: int | None = None
    ) -> tuple[Any, Any]:
        assert self._run is not None
        result = self._run(None, sql, fetch=fetch, begin=auto_begin, limit=limit)
        return result.response, result.table

    def add_query(
        self,
        sql: str,
        auto_begin: bool = True,
        bindings: Sequence[object] | None = None,
        abridge_sql_log: bool = False,
    ) -> tuple[Any, Any]:
        if bindings:
            dialect = self._engine.dialect
            sql = with_values(sql, bindings, dialect.syntax, dialect.literal)
        return self.execute(sql, auto_begin)

    @_needs_database
    def begin(self) -> str:
        self._engine.connection.begin()
        return ""

    @_needs_database
    def commit(self) -> str:
        self._engine.connection.commit()
        return ""

    @_while_parsing(bool)
    def holds_commits(self) -> bool:
        return self._engine.connection.is_held

    @_needs_database
    def get_relation(self, database: str | None, schema: str, identifier: str) -> Relation | None:
        relation = self._engine.relation(database or self._engine.database, schema, identifier)
        return self._engine.catalog.get(relation)

    def already_exists(self, schema: str, name: str) -> bool:
        return self.get_relation(None, schema, name) is not None

    def get_columns_in_table(self, schema: str, identifier: str) -> list[Column]:
        relation = self._engine.relation(self._engine.database, schema, identifier)
        return self.get_columns_in_relation(relation)

    @_while_parsing(list)
    def list_relations(self, database: str | None, schema: str) -> list[Relation]:
        return self._engine.catalog.in_schema(self._engine.relation(database, schema))

    @_while_parsing(list)
    def list_relations_without_caching(self, schema_relation: Relation) -> list[Relation]:
        return self.list_relations(schema_relation.database, str(schema_relation.schema))

    @_while_parsing(list)
    def list_schemas(self, database: str | None) -> list[str]:
        return self._engine.connection.schemas(database)

    @_while_parsing(bool)
    def check_schema_exists(self, database: str | None, schema: str) -> bool:
        return schema.lower() in map(str.lower, self.list_schemas(database))

    @_while_parsing(list)
    def get_columns_in_relation(self, relation: Relation) -> list[Column]:
        return list(self._call("get_columns_in_relation", relation))

    @_while_parsing(list)
    def stored_columns(self, relation: Relation) -> list[Column]:
        """The database's own answer, which the macro `get_columns_in_relation` gives by default."""
        is_listed = relation.schema and relation.type != "external"
        if relation.is_cte or (is_listed and self._engine.catalog.get(relation) is None):
            return []
        return self._engine.connection.columns(relation)

    @_while_parsing(list)
    def get_column_schema_from_query(self, sql: str) -> list[Column]:
        return self._engine.connection.describe(sql)

    @_while_parsing(list)
    def get_missing_columns(self, from_relation: Relation, to_relation: Relation) -> list[Column]:
        present = {column.name for column in self.get_columns_in_relation(to_relation)}
        return [c for c in self.get_columns_in_relation(from_relation) if c.name not in present]

    @_needs_database
    def expand_target_column_types(self, from_relation: Relation, to_relation: Relation) -> None:
        incoming = {column.name: column for column in self.get_columns_in_relation(from_relation)}
        for column in self.get_columns_in_relation(to_relation):
            if (wider := incoming.get(column.name)) and column.can_expand_to(wider):
                self._call("alter_column_type", to_relation, column.name, wider.data_type)

    @_needs_database
    def create_schema(self, relation: Relation) -> None:
        self._call("create_schema", relation.without_identifier())

    @_needs_database
    def drop_schema(self, relation: Relation) -> None:
        self._call("drop_schema", relation.without_identifier())

    @_while_parsing(str)
    def drop_sql(self, relation: Relation) -> str:
        """The `drop` statement, which cascades where the engine can, as dbt's does."""
        return self._engine.connection.drop_sql(relation, cascade=True)

    @_while_parsing(str)
    def rename_sql(self, relation: Relation, new_name: str) -> str:
        to = relation.replace_path(identifier=new_name)
        return self._engine.connection.rename_sql(relation, to)

    @_needs_database
    def drop_relation(self, relation: Relation) -> None:
        existing = relation if relation.type else self._engine.catalog.get(relation)
        if existing is not None:
            self._call("drop_relation", existing)

    @_needs_database
    def truncate_relation(self, relation: Relation) -> None:
        self._call("truncate_relation", relation)

    @_needs_database
    def rename_relation(self, from_relation: Relation, to_relation: Relation) -> None:
        existing = self._engine.catalog.get(from_relation) or from_relation
        self._call("rename_relation", existing, to_relation)

    @_needs_database
    def cache_added(self, relation: Relation, *others: Relation) -> str:
        for changed in (relation, *others):
            self._engine.catalog.invalidate(changed)
        return ""

    cache_dropped = cache_renamed = cache_added

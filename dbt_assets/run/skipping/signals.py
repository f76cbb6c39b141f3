"""What the database says about a relation now, as a digest that changes when the relation does."""

import re
import threading
from collections import defaultdict
from copy import copy
from typing import Any, Literal

from dbt_assets.core.errors import DatabaseError, ProjectError
from dbt_assets.core.node import Node
from dbt_assets.core.relation import Relation
from dbt_assets.core.values import digest
from dbt_assets.engines.connection import Lookup
from dbt_assets.run.public_digest import public_digest
from dbt_assets.templating.invocation import Invocation
from dbt_assets.templating.run_scope import RunScope
from dbt_assets.templating.statements import Statements

SETTING = "change_signal"
# The profile's keys that say where to connect and how to log in. Any other may change a result.
_ONLY_CONNECTS = re.compile(
    r"threads|retries|host|server|port|path|driver|encrypt|application_name|keepalives_idle|secrets"
    r"|lock_wait_seconds|http_(scheme|headers)|ssl\w+|\w*(cert|timeout|token|credential)\w*"
)


class Signals:
    """The relations' change signals, each measured once in a run. None means unknown."""

    def __init__(self, invocation: Invocation) -> None:
        self._invocation = invocation
        self.known: dict[str, str | None] = {}  # by unique id
        self._definitions: dict[Relation, dict[str, str]] = {}
        self._collations: dict[Relation, dict[str, Any]] = {}  # by schema, until the next build
        engine, sources = invocation.engine, list(invocation.manifest.of_kind("source"))
        self._sources = set(map(_place, sources))
        self._others_write = engine.capabilities.other_writers or any(
            source.database != engine.database
            for source in sources  # an attached server's, maybe
        )
        self._functions: dict[str, set[str]] = {}
        self._session: str | None = None
        self._measuring: defaultdict[object, threading.Lock] = defaultdict(threading.Lock)

    def forget(self, node: Node | None = None) -> None:
        """A source may be a table that the project itself builds, such as a seed."""
        self._collations = {}
        if node is None or _place(node) in self._sources:
            self.known, self._definitions, self._session = {}, {}, None
            self._functions.pop("user", None)
        else:
            self.known.pop(node.unique_id, None)

    def afresh(self) -> "Signals":
        """A copy that measures rows again, where someone else can have changed them."""
        if not self._others_write:
            return self
        fresh = copy(self)
        fresh.known, fresh._collations, fresh._measuring = {}, {}, defaultdict(threading.Lock)
        return fresh

    def relation(self, node: Node) -> Relation | None:
        """What `ref` or `source` gives, if it exists."""
        engine = self._invocation.engine
        relation = self._invocation.relations.read(node)
        return relation if relation.type == "external" else engine.catalog.get(relation)

    def of_rows(self, node: Node) -> str | None:
        known = self.known  # what is measured while all are being forgotten is forgotten too
        with self._measuring[node.unique_id]:
            if node.unique_id not in known:
                known[node.unique_id] = self._measure(node)
            return known[node.unique_id]

    def of_definition(self, node: Node) -> str | None:
        """Where no other process can write, one query serves a whole schema."""
        engine = self._invocation.engine
        view = engine.relation_of(node)
        if engine.capabilities.other_writers:
            return self.measure_definition(node, view)
        schema, known = view.without_identifier(), self._definitions
        with self._measuring[schema]:
            if schema not in known:
                known[schema] = self._definitions_in(node, schema)
        return known[schema].get(str(view.identifier).lower())

    def of_session(self) -> str:
        with self._measuring["session"]:
            if (found := self._session) is None:
                written = self._invocation.engine.target.settings
                profile = {k: v for k, v in written.items() if not _ONLY_CONNECTS.fullmatch(str(k))}
                found = self._session = public_digest(
                    [profile, self._ask(self._statements.session_settings_sql())]
                )
            return found

    def functions(self) -> tuple[set[str], set[str]]:
        """The names of the database's deterministic functions, and of those that users defined."""
        return self._function_names("deterministic"), self._function_names("user")

    def _function_names(self, kind: Literal["deterministic", "user"]) -> set[str]:
        if (names := self._functions.get(kind)) is None:
            sql = self._statements
            query = (
                sql.user_functions_sql() if kind == "user" else sql.deterministic_functions_sql()
            )
            names = self._functions[kind] = {name for (name,) in self._ask(query)}
        return names

    def measure_definition(self, node: Node, view: Relation) -> str | None:
        return self._definitions_in(node, view).get(str(view.identifier).lower())

    def measure_rows(self, node: Node, relation: Relation, is_stored: bool = False) -> str | None:
        """A digest of its columns and rows, whatever its name. `is_stored` means committed."""
        connection = self._invocation.engine.connection
        scope, chosen = RunScope(self._invocation, node), chosen_signal(node)
        if chosen:
            values = scope.statements.chosen_signal_sql(relation, chosen)
            return digest(connection.columns(relation), chosen, connection.query(values))
        if chosen is False or not (relation.is_table or relation.is_materialized_view):
            return None
        columns = connection.columns(relation)
        query = scope.statements.row_digest_sql(relation, columns, node.kind == "source")
        if not query:
            return None
        asked, known = (
            (relation.without_identifier(), self._collations) if is_stored else (relation, {})
        )
        if asked not in known:
            rows = self._ask(scope.statements.collations_sql(asked))
            known[asked] = {name.lower(): found for name, found in rows}
        collations = known[asked].get(str(relation.identifier).lower())
        return digest(columns, connection.query(query), collations)

    def _measure(self, node: Node) -> str | None:
        relation = self.relation(node)
        try:
            return self.measure_rows(node, relation, is_stored=True) if relation else None
        except DatabaseError as error:
            if error.transient:  # the build's lock may have gone with the connection
                raise
            if not chosen_signal(node):  # we may be allowed only some of its columns
                return None
            cause = f"The `{SETTING}` of {node.label} could not be read: {error.cause}"
            fix = "Write aggregates of its columns, such as: count(*), max(loaded_at)"
            raise ProjectError(cause, node.where, fix) from None

    def _definitions_in(self, node: Node, asked: Relation) -> dict[str, str]:
        query = RunScope(self._invocation, node).statements.view_definitions_sql(asked)
        rows = self._invocation.engine.connection.query(query)
        return {name.lower(): digest(text) for name, text in rows if text}

    def _ask(self, query: Lookup) -> list[tuple[Any, ...]]:
        return self._invocation.engine.connection.query(query) if query else []

    @property
    def _statements(self) -> Statements:
        """The statements for queries that are about no node."""
        any_node = next(iter(self._invocation.manifest.nodes.values()))
        return RunScope(self._invocation, any_node).statements


def chosen_signal(node: Node) -> object:
    """Aggregates that the project vouches for, or False where it wants no signal."""
    return (node.details.get("source_meta", {}) | node.typed_config.meta).get(SETTING)


def _place(node: Node) -> str:
    return f"{node.database}.{node.schema}.{node.alias}".lower()

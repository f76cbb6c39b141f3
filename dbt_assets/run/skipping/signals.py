"""What the database says about a relation now, as a digest that changes when the relation does."""

import threading
from collections import defaultdict
from contextlib import suppress
from typing import Literal

from dbt_assets.core.errors import DatabaseError, ProjectError
from dbt_assets.core.node import Node
from dbt_assets.core.relation import Relation
from dbt_assets.core.values import digest
from dbt_assets.templating.invocation import Invocation
from dbt_assets.templating.run_scope import RunScope

SETTING = "change_signal"


class Signals:
    """Each is measured once in a run. None means that there is no telling."""

    def __init__(self, invocation: Invocation) -> None:
        self._invocation = invocation
        self.known: dict[str, str | None] = {}  # by unique id
        self._definitions: dict[Relation, dict[str, str]] = {}
        self._sources = set(map(_place, invocation.manifest.of_kind("source")))
        self._functions: dict[str, set[str]] = {}
        self._measuring: defaultdict[object, threading.Lock] = defaultdict(threading.Lock)

    def forget(self, node: Node | None = None) -> None:
        """A source may be a table that the project itself builds, such as a seed."""
        if node is None or _place(node) in self._sources:
            self.known, self._definitions = {}, {}
            self._functions.pop("own", None)
        else:
            self.known.pop(node.unique_id, None)

    def relation(self, node: Node) -> Relation | None:
        """What `ref` or `source` gives, if it exists."""
        engine = self._invocation.engine
        relation = self._invocation.relation_to_read(node)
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
        asked, known = view if engine.facts.shared else view.without_identifier(), self._definitions
        with self._measuring[asked]:
            if engine.facts.shared or asked not in known:
                query = _sql(RunScope(self._invocation, node), "view_definitions_sql", asked)
                rows = engine.connection.query(query)
                known[asked] = {name.lower(): digest(text) for name, text in rows if text}
        return known[asked].get(str(view.identifier).lower())

    def functions(self, kind: Literal["steady", "own"]) -> set[str]:
        if (names := self._functions.get(kind)) is None:
            invocation = self._invocation
            scope = RunScope(invocation, next(iter(invocation.manifest.nodes.values())))
            query = _sql(scope, f"{kind}_functions_sql")
            rows = invocation.engine.connection.query(query) if query else []
            names = self._functions[kind] = {name for (name,) in rows}
        return names

    def _measure(self, node: Node) -> str | None:
        relation, connection = self.relation(node), self._invocation.engine.connection
        scope, chosen = RunScope(self._invocation, node), chosen_signal(node)
        if relation is None or chosen is False:
            return None
        if chosen:
            query = _sql(scope, "chosen_signal_sql", relation, chosen)
            try:
                return digest(connection.columns(relation), query, connection.query(query))
            except DatabaseError as error:
                cause = f"The `{SETTING}` of {node.label} could not be read: {error.cause}"
                fix = "Write aggregates of its columns, such as: count(*), max(loaded_at)"
                raise ProjectError(cause, node.where, fix) from None
        if relation.is_table or relation.is_materialized_view:
            with suppress(DatabaseError):  # we may be allowed only some of its columns
                columns = connection.columns(relation)
                query = _sql(scope, "row_digest_sql", relation, columns, node.kind == "source")
                return digest(columns, connection.query(query)) if query else None
        return None


def chosen_signal(node: Node) -> object:
    """Aggregates that the project vouches for, or False where it wants no signal."""
    return (node.details.get("source_meta", {}) | node.config.get("meta", {})).get(SETTING)


def _place(node: Node) -> str:
    return f"{node.database}.{node.schema}.{node.alias}".lower()


def _sql(scope: RunScope, macro: str, *arguments: object) -> str:
    return str(scope.call(macro, *arguments)).strip()

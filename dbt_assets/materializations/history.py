"""A snapshot's table cannot be built again, so no other node may take its place.

Models that select from a snapshot have its columns too. The real one has a comment of ours where
the engine allows; one that lacks it is taken for a copy if an ancestor could have been its source.
"""

from collections.abc import Iterable
from typing import Any

from dbt_assets.core.column import Column
from dbt_assets.core.errors import DataError
from dbt_assets.core.relation import Relation
from dbt_assets.templating.run_scope import RunScope

_LABEL = "Identifies a version of a row in this snapshot."
_OWN_COLUMNS = {"dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to"}


def label(scope: RunScope, table: Relation, id_column: str) -> None:
    """Mark a snapshot's table, unless the column has a comment already."""
    engine = scope.invocation.engine
    for name, comment, may_comment in _comments(scope, table):
        if id_column in (name, engine.quote(name)) and may_comment and not comment:
            engine.connection.execute(scope.call("comment_on_column_sql", table, name, _LABEL))


def may_hold_history(scope: RunScope, existing: Relation) -> bool:
    connection = scope.invocation.engine.connection
    return existing.is_table and _count_own(connection.columns(existing)) > 0


def refuse_takeover(scope: RunScope, existing: Relation, successor: Relation) -> None:
    node = scope.node
    if node.kind == "snapshot" or not may_hold_history(scope, existing):
        return
    if any(comment == _LABEL for _, comment, _ in _comments(scope, existing)) or (
        _looks_like_snapshot(scope, existing)
        and not _looks_like_snapshot(scope, successor)
        and not _reads_a_snapshot(scope)
    ):
        cause = f"{existing} holds a snapshot's history, which the {node.kind} {node.label}"
        fix = f"Give the {node.kind} another name or `alias`, or rename or drop the table yourself."
        raise DataError(f"{cause} would destroy. Nothing was changed.", node.where, fix)


def _comments(scope: RunScope, table: Relation) -> list[tuple[Any, ...]]:
    query = str(scope.call("column_comments_sql", table)).strip()
    return scope.invocation.engine.connection.query(query) if query else []


def _reads_a_snapshot(scope: RunScope) -> bool:
    dag, engine = scope.invocation.dag, scope.invocation.engine
    ancestors = [dag.nodes[unique_id] for unique_id in dag.ancestors([scope.node.unique_id])]
    sources = (engine.catalog.get(engine.relation_of(n)) for n in ancestors if n.kind == "source")
    return any(node.kind == "snapshot" for node in ancestors) or any(
        _looks_like_snapshot(scope, source) for source in sources if source is not None
    )


def _looks_like_snapshot(scope: RunScope, relation: Relation) -> bool:
    """Two of its columns are enough: the others may have been renamed."""
    return _count_own(scope.invocation.engine.connection.columns(relation)) >= 2


def _count_own(columns: Iterable[Column]) -> int:
    return len(_OWN_COLUMNS & {column.name.lower() for column in columns})

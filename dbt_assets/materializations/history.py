"""A snapshot's table cannot be built again, so no other node may take its place.

Models that select from a snapshot have its columns too. They are told apart by their ancestors.
"""

from collections.abc import Iterable

from dbt_assets.core.column import Column
from dbt_assets.core.errors import DataError
from dbt_assets.core.relation import Relation
from dbt_assets.templating.run_scope import RunScope

_MARKS = {"dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to"}


def holds_history(scope: RunScope, existing: Relation) -> bool:
    invocation, engine = scope.invocation, scope.invocation.engine
    if not existing.is_table or not _is_marked(engine.connection.columns(existing)):
        return False
    for node in map(
        invocation.dag.nodes.__getitem__, invocation.dag.ancestors([scope.node.unique_id])
    ):
        if node.kind == "snapshot" and node.unique_id != scope.node.unique_id:
            return False
        source = engine.catalog.get(engine.relation_of(node)) if node.kind == "source" else None
        if source is not None and _is_marked(engine.connection.columns(source)):
            return False
    return True


def refuse_takeover(scope: RunScope, existing: Relation, successor: Relation) -> None:
    connection, node = scope.invocation.engine.connection, scope.node
    if holds_history(scope, existing) and not _is_marked(connection.columns(successor)):
        cause = f"{existing} holds a snapshot's history, which the {node.kind} {node.label}"
        fix = f"Give the {node.kind} another name or `alias`, or rename or drop the table yourself."
        raise DataError(f"{cause} would destroy. Nothing was changed.", node.where, fix)


def _is_marked(columns: Iterable[Column]) -> bool:
    """Two are enough: the others may have been renamed."""
    return len(_MARKS & {column.name.lower() for column in columns}) >= 2

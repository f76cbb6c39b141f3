"""What happens to a table's columns when the query's are no longer the same."""

from collections.abc import Sequence

from dbt_assets.core.column import Column
from dbt_assets.core.errors import DataError
from dbt_assets.core.relation import Relation
from dbt_assets.materializations.build import Build
from dbt_assets.materializations.guards import find_column, refuse_narrowing


def reconcile(
    build: Build, table: Relation, incoming: Sequence[Column], policy: str
) -> list[Column]:
    """Alter the table as `on_schema_change` says. Gives its columns that the new rows fill."""
    stored = build.connection.columns(table)
    pairs = [(new, old) for new in incoming if (old := find_column(new.quoted, stored))]
    added = [new for new in incoming if not find_column(new.quoted, stored)]
    removed = [old for old in stored if not find_column(old.quoted, incoming)]
    widened = [new for new, old in pairs if old.can_expand_to(new)]
    retyped = [new for new, old in pairs if _is_retyped(new, old)]
    if (policy == "fail" and (added or removed or retyped)) or (policy == "ignore" and removed):
        changes = {"new": added, "missing": removed, "of another type": retyped}
        listed = [f"{c.name} is {change}" for change, columns in changes.items() for c in columns]
        fix = "Let `on_schema_change` alter the table, or run with --full-refresh."
        cause = f"The query's columns are not the table's: {', '.join(listed)}."
        raise DataError(cause, build.node.where, fix)

    if policy != "sync_all_columns":
        removed, retyped = [], []
    if policy == "ignore":
        added = []
    refuse_narrowing(build, table, stored, kept_as=retyped)
    for column in (*widened, *retyped):
        build.scope.call("alter_column_type", table, column.name, column.data_type)
    if added or removed:
        build.scope.call("alter_relation_add_remove_columns", table, added, removed)
    if added or removed or widened or retyped:
        stored = build.connection.columns(table)
    return [column for column in stored if find_column(column.quoted, incoming)]


def _is_retyped(new: Column, old: Column) -> bool:
    return new.data_type != old.data_type and not (new.is_string() and old.is_string())

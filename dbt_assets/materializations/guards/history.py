"""A snapshot's table cannot be built again, so no other node may take its place.

Models that select from a snapshot have its columns too. Where the engine allows, a comment of ours
says which is which. A table that only dbt has written has neither, and is judged by its rows.
"""

import re
from collections.abc import Collection, Sequence
from typing import Any

from dbt_assets.core.column import Column
from dbt_assets.core.errors import DataError
from dbt_assets.core.relation import Relation
from dbt_assets.templating.run_scope import RunScope

_ORIGINAL = "Identifies a version of a row in this snapshot."
_COPY = "Comes from a snapshot."
_OWN_COLUMNS = ("dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to")
_HASH = re.compile("[0-9a-f]{32,}", re.IGNORECASE)
_TIME = re.compile("date|timestamp", re.IGNORECASE)


def label(
    scope: RunScope, table: Relation, columns: Collection[str], text: str = _ORIGINAL
) -> None:
    """Mark the table on the first of the columns, given quoted or not, that has no comment."""
    engine, comments = scope.invocation.engine, _comments(scope, table)
    if any(comment == text for _, comment, _ in comments):
        return
    free = [name for name, comment, may_comment in comments if may_comment and not comment]
    for column in columns:
        if found := [name for name in free if column in (name, engine.quote(name))]:
            engine.connection.execute(scope.call("comment_on_column_sql", table, found[0], text))
            return


def label_copy(scope: RunScope, built: Relation) -> None:
    node = scope.node
    may_be_one = node.kind == "model" and node.unique_id in scope.invocation.below_snapshots
    if may_be_one and (own := _own_columns(scope, built)):
        label(scope, built, [column.quoted for column in own], _COPY)


def may_hold_history(scope: RunScope, existing: Relation) -> bool:
    return bool(_own_columns(scope, existing))


def refuse_takeover(
    scope: RunScope, existing: Relation, successor: Relation, replaces: bool = True
) -> None:
    """`successor` replaces the table, or else holds rows that are to be added to it."""
    node = scope.node
    if node.kind != "snapshot" and _would_lose_history(scope, existing, successor, replaces):
        cause = f"{existing} holds a snapshot's history, which the {node.kind} {node.label}"
        fix = f"Give the {node.kind} another name or `alias`, or rename or drop the table yourself."
        raise DataError(f"{cause} would destroy. Nothing was changed.", node.where, fix)


def _would_lose_history(
    scope: RunScope, existing: Relation, successor: Relation, replaces: bool
) -> bool:
    if not (own := _own_columns(scope, existing)):
        return False
    comments = _comments(scope, existing)
    if labels := {comment for _, comment, _ in comments} & {_ORIGINAL, _COPY}:
        return _ORIGINAL in labels
    names = {column.name.lower() for column in own}
    if originals := _snapshots_read(scope):
        # Where we cannot label a copy, this may be one of a snapshot that has since been reset.
        is_unknown = any(may_comment for _, _, may_comment in comments)
        if replaces and not comments:  # an engine that has none: only the rows can tell
            is_unknown = True
            originals += [successor] if _version_id(scope, successor) else []
        return (
            is_unknown
            and names == {*_OWN_COLUMNS}
            and _has_own_versions(scope, existing, originals)
        )
    kept = names & {c.name.lower() for c in scope.invocation.engine.connection.columns(successor)}
    return len(kept) < 2 <= len(names)


def _own_columns(scope: RunScope, table: Relation) -> Sequence[Column]:
    """The columns that a snapshot would have added, if the table has any."""
    columns = scope.invocation.engine.connection.columns(table) if table.is_table else []
    by_name = {column.name.lower(): column for column in columns}
    named = [by_name[name] for name in _OWN_COLUMNS if name in by_name]
    return named or _renamed_columns(scope, table, columns)


def _renamed_columns(scope: RunScope, table: Relation, columns: list[Column]) -> Sequence[Column]:
    """A hash and then three times, of which the first two are mostly the same."""
    shape = "".join("t" if _TIME.match(c.dtype) else "s" if c.is_string() else "-" for c in columns)
    if (start := shape.rfind("sttt")) < 1:
        return []
    own = columns[start : start + 4]
    scd_id, updated_at, valid_from, _ = (column.quoted for column in own)
    is_same = f"case when {updated_at} = {valid_from} then 1 else 0 end"
    query = f"select {scd_id} as scd_id, {is_same} as is_same from {table}"
    rows = scope.invocation.engine.connection.query(scope.call("get_limit_subquery_sql", query, 20))
    return own if any(same and _HASH.fullmatch(str(text)) for text, same in rows) else []


def _snapshots_read(scope: RunScope) -> list[Relation]:
    dag = scope.invocation.dag
    ancestors = (dag.nodes[unique_id] for unique_id in dag.ancestors([scope.node.unique_id]))
    return [
        relation
        for node in ancestors
        if node.kind in ("snapshot", "source")
        if (relation := scope.invocation.relation_to_read(node))
        if node.kind == "snapshot" or _version_id(scope, relation)
    ]


def _version_id(scope: RunScope, relation: Relation) -> str | None:
    engine = scope.invocation.engine
    columns = engine.connection.columns(relation) if engine.catalog.get(relation) else []
    return next((c.quoted for c in columns if c.name.lower() == _OWN_COLUMNS[0]), None)


def _has_own_versions(scope: RunScope, table: Relation, originals: Sequence[Relation]) -> bool:
    """A snapshot deletes no row, so each version in a copy is still in the original."""
    ids = [(relation, _version_id(scope, relation)) for relation in (table, *originals)]
    if not all(column for _, column in ids):
        return False
    query = scope.call("versions_only_in_sql", *ids[0], ids[1:])
    return bool(scope.invocation.engine.connection.query(query)[0][0])


def _comments(scope: RunScope, table: Relation) -> list[tuple[Any, ...]]:
    query = str(scope.call("column_comments_sql", table)).strip()
    return scope.invocation.engine.connection.query(query) if query else []

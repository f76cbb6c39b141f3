"""A view records its columns, and can no longer be read once its query gives others.

No change can be tried out and undone here, so the views that it broke are found afterwards.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from dbt_assets.core.errors import DatabaseError
from dbt_assets.core.events import Message
from dbt_assets.core.relation import Relation
from dbt_assets.engines.connection import literal
from dbt_assets.engines.trino import statements
from dbt_assets.engines.views import OwnViews

if TYPE_CHECKING:
    from dbt_assets.engines.trino.connection import TrinoConnection


def mend_views(connection: TrinoConnection, changed: Relation, own_views: OwnViews) -> None:
    """Make the project's broken views again, and name the others."""
    for view in _readers(connection, changed):
        own = own_views(str(view.schema), str(view.identifier))
        if (own and own.is_selected) or not (error := _try(connection, f"table {view} limit 0")):
            continue
        if own and own.query:
            security, _ = statements.view_parts(connection, view)
            error = _try(connection, f"create or replace view {view} {security}\n{own.query}")
        if error:
            text = f"The view {view} cannot be read now that {changed} has other columns."
            connection.engine.notify(Message("warn", f"{text} {error.cause}"))
        else:
            mend_views(connection, view, own_views)


def _readers(connection: TrinoConnection, relation: Relation) -> list[Relation]:
    """Only in its schema and the target's: a whole catalog can take minutes to list."""
    own, prefix = str(relation.schema).lower(), connection.engine.schema.lower()
    schemas = {own, *(s for s in connection.schemas(relation.database) if s.startswith(prefix))}
    views = connection.query(
        "select table_schema, table_name, view_definition"
        f" from {relation.information_schema('views')}"
        f" where table_schema in ({', '.join(map(literal, sorted(schemas)))})"
    )
    name = str(relation.identifier).lower()
    mentions = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)", re.IGNORECASE).search
    return [
        Relation(relation.database, schema, view, "view")
        for schema, view, query in sorted(views)
        if mentions(query) and (schema, view) != (own, name)
    ]


def _try(connection: TrinoConnection, sql: str) -> DatabaseError | None:
    try:
        connection.send(sql)
    except DatabaseError as error:
        return error
    return None

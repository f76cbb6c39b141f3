"""What the project can do for a view of its own that a change beneath it would break."""

from contextlib import suppress

from dbt_assets.core.errors import TemplateError
from dbt_assets.engines.views import OwnView
from dbt_assets.templating.invocation import Invocation
from dbt_assets.templating.run_scope import RunScope


def own_view(invocation: Invocation, schema: str, name: str) -> OwnView | None:
    engine = invocation.engine
    wanted = engine.database.lower(), schema.lower(), name.lower()
    for node in invocation.manifest.nodes.values():
        place = str(node.database).lower(), str(node.schema).lower(), str(node.alias).lower()
        if node.pointer_alias and (*place[:2], node.pointer_alias.lower()) == wanted:
            latest = engine.relation_of(node)
            query = f"select * from {latest}" if engine.catalog.get(latest) else None
            return OwnView(query, is_selected=node.unique_id in invocation.selected)
        if place == wanted and not node.is_ephemeral and node.kind in ("model", "test"):
            query = None
            is_view = node.materialized in ("view", "materialized_view")
            if is_view and not invocation.options.reads_partial_data:
                with suppress(TemplateError):  # it may need what is not built yet
                    query = RunScope(invocation, node).compile()
            return OwnView(query, is_selected=node.unique_id in invocation.selected)
    return None

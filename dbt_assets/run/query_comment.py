"""`query-comment`: a note on each statement, for whoever reads the database's own logs."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

from dbt_assets.core import DBT_VERSION
from dbt_assets.core.events import Message
from dbt_assets.engines.connection import BEFORE_SENDING
from dbt_assets.templating.run_scope import RunScope


@contextmanager
def annotated_sql(scope: RunScope) -> Iterator[None]:
    """Meanwhile, this thread's statements carry the project's comment, and are logged if asked."""
    invocation = scope.invocation
    comment, appends = _comment(scope)

    def annotate(sql: str) -> str:
        if invocation.options.log_sql:
            invocation.notify(Message("debug", f"On {scope.node.unique_id}: {sql}", "SQLQuery"))
        if not comment:
            return sql
        if appends:
            return f"{sql.rstrip().rstrip(';')}\n/* {comment} */{';' * sql.rstrip().endswith(';')}"
        return f"/* {comment} */\n{sql}"

    token = BEFORE_SENDING.set(annotate)
    try:
        yield
    finally:
        BEFORE_SENDING.reset(token)


def _comment(scope: RunScope) -> tuple[str, bool]:
    invocation, node = scope.invocation, scope.node
    settings = invocation.project.root.settings
    if not (written := settings.get("query-comment")):
        return "", False
    options = written if isinstance(written, dict) else {"comment": written}
    if "comment" in options:
        own = RunScope(invocation, node, connection_name=node.unique_id)
        own.bound["node"] = own.get("model")
        text = str(own.render(str(options["comment"] or ""), settings.where("query-comment")))
    else:
        target = invocation.engine.target
        about = {"app": "dbt", "dbt_version": DBT_VERSION, "profile_name": target.profile}
        text = json.dumps(about | {"target_name": target.name, "node_id": node.unique_id})
    return text.strip().replace("*/", "* /").replace("/*", "/ *"), bool(options.get("append"))

"""While a model's rows go to a working table, its SQL must read that table under the usual name.

`this` itself stays as it is, because models also put its name into values and other names.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from dbt_assets.core.relation import Relation
from dbt_assets.core.sql import QUOTED_OR_COMMENT
from dbt_assets.engines.connection import BEFORE_SENDING


@contextmanager
def redirecting(table: Relation, to: Relation) -> Iterator[None]:
    """Meanwhile, this thread's statements reach `to` wherever they name `table` with its schema."""
    database, schema, name = map(_spellings, (table.database, table.schema, table.identifier))
    mention = rf'(?<![\w."\]])(?P<table>(?:{database}\.)?{schema}\.{name})(?!\w)'
    pattern, outer = re.compile(f"{mention}|{QUOTED_OR_COMMENT}", re.DOTALL), BEFORE_SENDING.get()

    def redirected(sql: str) -> str:
        return outer(pattern.sub(lambda found: to.render() if found["table"] else found[0], sql))

    token = BEFORE_SENDING.set(redirected if table != to else outer)
    try:
        yield
    finally:
        BEFORE_SENDING.reset(token)


def _spellings(name: str | None) -> str:
    bare = re.escape(name or "")
    return rf'(?:"{bare}"|\[{bare}]|(?i:{bare}))'

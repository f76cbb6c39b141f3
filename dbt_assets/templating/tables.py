"""Query results as the agate tables that macros expect. Importing agate is slow: do it late."""

from collections.abc import Callable, Sequence
from datetime import date
from functools import cache, partial
from typing import Any

import agate

from dbt_assets.core.seed_types.column import SeedColumn
from dbt_assets.templating.values import Rows, as_text, typed_rows


class Integer(agate.data_types.DataType):  # type: ignore[misc]
    def cast(self, value: Any) -> int | None:
        return None if value is None else int(value)

    def jsonify(self, value: int | None) -> int | None:
        return value


class Text(agate.Text):  # type: ignore[misc]
    def cast(self, value: Any) -> str | None:
        return as_text(value)


_TYPES: dict[str, Callable[[], Any]] = {
    "integer": Integer,
    "number": agate.Number,
    "boolean": agate.Boolean,
    "date": agate.Date,
    "datetime": agate.DateTime,
    "text": partial(Text, cast_nulls=False),
}


@cache
def _agate_type(kind: str) -> Any:
    return _TYPES[kind]()  # some load a locale or a parser of dates


def agate_table(columns: Sequence[str], rows: Rows) -> Any:
    kinds, typed = typed_rows(rows, len(columns))
    names = agate.utils.deduplicate(columns, column_names=False)
    return agate.Table(typed, names, list(map(_agate_type, kinds)))


def seed_column(table: Any, position: int) -> SeedColumn:
    """A column of the table, typed as a seed's is. Text stays text, whatever it looks like."""
    held, column = table.columns[position], SeedColumn(table.column_names[position])
    cells = [v.isoformat() if isinstance(v, date) else str(v) for v in held.values_without_nulls()]
    if cells and isinstance(held.data_type, agate.Text):
        column.first_text = cells[0]
    column.learn(cells)
    return column

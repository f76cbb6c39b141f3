"""Query results as the agate tables that macros expect. Importing agate is slow: do it late."""

import json
from collections.abc import Sequence
from datetime import date, datetime
from decimal import Decimal
from types import SimpleNamespace
from typing import Any

import agate


class Integer(agate.data_types.DataType):  # type: ignore[misc]
    def cast(self, value: Any) -> int | None:
        return None if value is None else int(value)

    def jsonify(self, value: int | None) -> int | None:
        return value


class Text(agate.Text):  # type: ignore[misc]
    def cast(self, value: Any) -> str | None:
        if isinstance(value, (dict, list, tuple)):
            return json.dumps(value, default=str)
        return None if value is None else str(value)


_TYPES: list[tuple[set[type], Any]] = [
    ({int}, Integer()),
    ({int, float, Decimal}, agate.Number()),
    ({bool}, agate.Boolean()),
    ({date}, agate.Date()),
    ({datetime}, agate.DateTime()),
]
_TEXT = Text(cast_nulls=False)
_KINDS = {agate.Boolean: "boolean", agate.Date: "date", agate.DateTime: "timestamp"}
_FLOAT_DIGITS = 15


def agate_table(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> Any:
    types = []
    for position in range(len(columns)):
        held = {type(row[position]) for row in rows} - {type(None)}
        types.append(next((found for holds, found in _TYPES if held <= holds), _TEXT))
    return agate.Table(rows, agate.utils.deduplicate(columns, column_names=False), types)


def contents(table: Any, position: int) -> SimpleNamespace:
    """What a column holds, as the macro `seed_column_type` wants to know it."""
    column = table.columns[position]
    values, scale = column.values_without_nulls(), 0
    kind = _KINDS.get(type(column.data_type), "text") if values else "empty"
    if values and isinstance(column.data_type, (Integer, agate.Number)):
        numbers = [Decimal(value).as_tuple() for value in values]
        scale = max(0, *(-int(number.exponent) for number in numbers))
        largest = max(map(abs, values))
        if not scale and largest < 2**63:
            kind = "integer" if largest < 2**31 else "bigint"
        else:
            kind = "float" if max(len(n.digits) for n in numbers) <= _FLOAT_DIGITS else "decimal"
    size = max((len(str(value).encode()) for value in values), default=0)
    return SimpleNamespace(kind=kind, size=size, precision=size, scale=scale)

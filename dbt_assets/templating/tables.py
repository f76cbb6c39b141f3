"""Query results as the agate tables that macros expect. Importing agate is slow: do it late."""

import json
from collections.abc import Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import agate


class Integer(agate.data_types.DataType):  # type: ignore[misc]
    def cast(self, value: Any) -> int | None:
        return None if value is None else int(value)

    def jsonify(self, value: int | None) -> int | None:
        return value


class _Text(agate.Text):  # type: ignore[misc]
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
_TEXT = _Text(cast_nulls=False)


def agate_table(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> Any:
    types = []
    for position in range(len(columns)):
        held = {type(row[position]) for row in rows} - {type(None)}
        types.append(next((found for holds, found in _TYPES if held <= holds), _TEXT))
    return agate.Table(rows, agate.utils.deduplicate(columns, column_names=False), types)

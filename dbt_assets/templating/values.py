"""A query's values as macros get them: each column has one kind, as in an agate table."""

import json
from collections.abc import Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any

Rows = Sequence[Sequence[Any]]

_KINDS: dict[str, set[type]] = {
    "integer": {int},
    "number": {int, float, Decimal},
    "boolean": {bool},
    "date": {date},
    "datetime": {datetime},
}


def typed_rows(rows: Rows, width: int) -> tuple[list[str], list[tuple[Any, ...]]]:
    """Each column's kind, and the rows with numbers as decimals and all other kinds as text."""
    kinds, columns = [], []
    for values in zip(*rows, strict=True) if rows else [()] * width:
        held = set(map(type, values)) - {type(None)}
        kinds.append(kind := next((k for k, holds in _KINDS.items() if held <= holds), "text"))
        convert = {"number": _as_decimal, "text": as_text}.get(kind)
        columns.append(map(convert, values) if convert else iter(values))
    return kinds, list(zip(*columns, strict=True))


def as_text(value: Any) -> str | None:
    if isinstance(value, (dict, list, tuple)):
        return json.dumps(value, default=str)
    return None if value is None else str(value)


def _as_decimal(value: float | Decimal | None) -> Decimal | None:
    return None if value is None else Decimal(str(value))

"""A row of units below the header, which would be loaded as data and make its columns text."""

import re
from collections.abc import Sequence
from itertools import islice

from dbt_assets.core.column import Column
from dbt_assets.core.csv_rows import CsvRows
from dbt_assets.materializations.seed.column import SeedColumn, bare
from dbt_assets.materializations.seed.forms import form_of

ROWS_SAMPLED = 1000
_NUMBER = re.compile(r"[-+]?[0-9][0-9., ]*")
_FILLER = re.compile(r"[-\u2013\u2014]*|(?i:units?:?)")
_SYMBOL = r"""(?:
      [%$€£¥‰] | °[CFK]? | [kcmµnd]?[gmls] | [hdt] | [kMG]?(?:Wh?|Hz|Pa) | [kKMGT]i?B
    | (?i:kg|km|lbs?|oz|ft|mi|mph|min|sec|pcs|ppm|bar|kcal|kwh|percent|pct|count
        |(?:gram|litre|liter|metre|meter|second|minute|hour|day|year|piece|cent|euro|dollar)s?
        |usd|eur|gbp|jpy|cny|chf|cad|aud|inr|sek|nok|dkk|pln|brl|mxn)
)[23²³]?"""
_UNIT = re.compile(rf"(?:in\ )?{_SYMBOL}(?:/\w+)? | \([^()]+\) | \[[^][]+]", re.VERBOSE)


def words_above_numbers(columns: Sequence[SeedColumn], rows: CsvRows) -> dict[str, str]:
    """Of a first row without numbers or dates, the cells that alone make their columns text."""
    first = _cells(next(iter(rows), ()))
    if not any(first) or any(form_of(cell) or _NUMBER.fullmatch(cell) for cell in first):
        return {}
    below = zip(*map(_cells, islice(rows, 1, ROWS_SAMPLED)), strict=True)
    return {
        column.name: cell
        for column, cell, values in zip(columns, first, below, strict=False)
        if cell and any(values) and all(map(_NUMBER.fullmatch, filter(None, values)))
        if not column.declared or Column(column.name, column.declared).is_number()
    }


def are_units(words: dict[str, str], rows: CsvRows) -> bool:
    """One unit among other words, as in `currency,EUR`, may well be data."""
    said = [cell for cell in _cells(next(iter(rows))) if not _FILLER.fullmatch(cell)]
    return sum(bool(_UNIT.fullmatch(word)) for word in words.values()) >= min(len(said), 2)


def _cells(row: Sequence[str | None]) -> list[str]:
    return [bare(cell or "") for cell in row]

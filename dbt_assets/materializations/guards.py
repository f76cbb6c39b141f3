"""Checks on incoming rows, made before they touch a table that holds data."""

import re
from collections.abc import Sequence

from dbt_assets.core.column import Column
from dbt_assets.core.errors import DatabaseError, DataError, did_you_mean
from dbt_assets.core.relation import Relation
from dbt_assets.core.values import as_list
from dbt_assets.materializations.build import Build

_NAME = r'(?:[^\W\d][\w$]*|"[^"]+"|\[[^]]+]|`[^`]+`)'
_NAMES = re.compile(rf"\s*{_NAME}(?:\s*,\s*{_NAME})*\s*")


def unique_key(build: Build) -> list[str]:
    """The parts of the key, each a column's name or an expression."""
    written = [str(key) for key in as_list(build.config.get("unique_key")) if key]
    return [
        part
        for key in written
        for part in (re.findall(_NAME, key) if _NAMES.fullmatch(key) else [key])
    ]


def is_column(key: str) -> bool:
    return re.fullmatch(_NAME, key) is not None


def find_column(name: str, columns: Sequence[Column]) -> Column | None:
    bare = name[1:-1] if name[0] in '"[`' else name
    alike = [column for column in columns if column.name.lower() == bare.lower()]
    return next((column for column in alike if column.name == bare), alike[0] if alike else None)


def require_columns(
    build: Build, setting: str, names: Sequence[str], columns: Sequence[Column]
) -> None:
    for name in filter(is_column, names):
        if find_column(name, columns) is None:
            cause = f"`{setting}` names the column {name}, which the query does not give."
            fix = did_you_mean(
                name, (c.name for c in columns), f"Select it, or change `{setting}`."
            )
            raise DataError(cause, build.node.line_of(setting), fix)


def count_rows_where(build: Build, relation: Relation, conditions: Sequence[str]) -> Sequence[int]:
    if not conditions:
        return ()
    return build.connection.query(build.macro("count_rows_where_sql", relation, conditions))[0]


def match_null_keys(
    build: Build, staged: Relation, keys: Sequence[str], columns: Sequence[Column]
) -> None:
    """Have `keys_match` treat NULLs as equal in the key parts that have any: it costs speed."""
    nulls = count_rows_where(build, staged, [f"({key}) is null" for key in keys])
    found = (find_column(key, columns) for key in keys) if all(map(is_column, keys)) else ()
    build.scope.bound["nullable_keys"] = {
        key: column.data_type
        for key, column, count in zip(keys, found, nulls, strict=False)
        if column and count
    }


def refuse_duplicate_keys(build: Build, staged: Relation, keys: Sequence[str]) -> None:
    [(repeated,)] = build.connection.query(build.macro("repeated_keys_sql", staged, keys))
    if repeated:
        cause = (
            f"The query gives duplicate rows for {repeated} value(s) of the key {', '.join(keys)}."
        )
        fix = "Keep one row for each key, or add the missing columns to `unique_key`."
        raise DataError(f"{cause} Nothing was changed.", build.node.line_of("unique_key"), fix)


def refuse_narrowing(
    build: Build, relation: Relation, columns: Sequence[Column], kept_as: Sequence[Column]
) -> None:
    """Databases round, cut and reformat values that they store in a column of another type."""
    for column in columns:
        other = find_column(column.quoted, kept_as)
        if other is None or other.data_type == column.data_type:
            continue
        cause = f"The column {column.name} holds {column.data_type} values"
        cause += f" that would change if stored as {other.data_type}. Nothing was changed."
        fix = "Cast it in the query, or widen the table with `on_schema_change` or --full-refresh."
        try:
            changes = build.macro("changes_when_cast", column, other.data_type)
            [changed] = count_rows_where(build, relation, [changes])
        except DatabaseError as error:
            raise DataError(f"{cause}\n{error.cause}", build.node.where, fix) from None
        if changed:
            raise DataError(cause, build.node.where, fix)

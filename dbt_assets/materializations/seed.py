"""Seeds: a CSV file as a table."""

import csv
import re

from dbt_assets.core.events import Result
from dbt_assets.core.relation import Relation
from dbt_assets.engines.connection import Reply
from dbt_assets.materializations.build import Build

_TYPES = {
    "integer": r"-?(0|[1-9]\d{0,8})",
    "double precision": r"-?(0|[1-9]\d*)(\.\d+)?",
    "boolean": r"(?i)true|false",
    "date": r"\d{4}-\d\d-\d\d",
    "timestamp": r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d",
}


def seed(build: Build) -> Result:
    path = build.scope.invocation.project.packages[build.node.package].root / build.node.file
    with path.open(encoding="utf-8-sig", newline="") as file:
        header, *written = filter(None, csv.reader(file, delimiter=build.config["delimiter"]))
    rows = [[None if cell.lower() in ("", "null") else cell for cell in row] for row in written]
    columns = [
        (
            build.engine.quote(name),
            build.config["column_types"].get(name) or _type({row[i] for row in rows}),
        )
        for i, name in enumerate(header)
    ]

    def create(table: Relation) -> Reply:
        build.run(build.macro("get_create_columns_sql", table, columns))
        build.connection.load(table, rows)
        return Reply(f"INSERT {len(rows)}", len(rows))

    with build.changing():
        return build.success(build.replace("table", create))


def _type(cells: set[str | None]) -> str:
    fitting = (
        name for name, form in _TYPES.items() if all(re.fullmatch(form, c) for c in cells if c)
    )
    return next(fitting, "text")

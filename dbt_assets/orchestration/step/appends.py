"""A model that only appends, and does not look at its table, loaded twice in one partition.

| The second load gives | It adds |
|---|---|
| no row that the table has, as a log of runs does | all of them |
| the last load's rows again, and maybe more | the others |
| some other number of stored rows | nothing: they may be repeats or new, so it is refused |
"""

from dbt_assets.core.column import Column
from dbt_assets.core.errors import DataError
from dbt_assets.core.relation import Relation
from dbt_assets.materializations.build import Build
from dbt_assets.materializations.guards.narrowing import TIMES, kind_of


class Appender:
    def __init__(self, build: Build, is_repeat: bool, last_size: int | None) -> None:
        self._build = build
        self._is_repeat = is_repeat
        self._last_size = last_size
        self._size: int | None = None

    def rows_to_add(self, staged: Relation, target: Relation, columns: list[Column]) -> Relation:
        build = self._build
        own = build.engine.relation_of(build.node).render()
        if any(own in sql for sql in (build.sql, *build.scope.templates_statements)):
            return staged
        self._size = build.count_rows(staged)
        if not self._is_repeat:
            return staged
        times = [column for column in columns if kind_of(column) in TIMES]
        query = build.macro("rows_not_stored_sql", staged, target, columns, times)
        new = build.stage(query, "__dbt_new")
        build.connection.drop(staged)
        stored = self._size - build.count_rows(new)
        if stored and self._last_size not in (None, stored):
            cause = f"This partition's last load gave {self._last_size} row(s), and the table has"
            cause += f" {stored} of this one's. They may be repeats or new. Nothing was changed."
            fix = "Give the model a `unique_key` or a filter on its own table. To append on every"
            fix += " run, set `meta.dagster.partitioned` to false."
            raise DataError(cause, build.node.where, fix)
        if stored:
            text = (
                f"{build.node.label}: {stored} row(s) are in the table already, and are left out."
            )
            build.scope.log(text, info=True)
        return new

    def size(self, is_first: bool) -> int | None:
        """How many rows the load gave, if the next would give them again."""
        if is_first and "macro.dbt.is_incremental" not in self._build.node.macros:
            return self._build.count_rows(self._build.relation)
        return self._size

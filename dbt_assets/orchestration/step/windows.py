"""Guards on a run of a model with `window_vars`, from its rows in each partition before and after.

Nothing says which column the window is about, so every date and timestamp column is counted.
"""

from collections.abc import Callable, Sequence
from datetime import datetime

from dbt_assets.core.errors import DataError
from dbt_assets.core.relation import Relation
from dbt_assets.core.time import Window, parse_time, shift
from dbt_assets.materializations.build import Build
from dbt_assets.materializations.columns import Columns
from dbt_assets.materializations.dispatch import is_built_in
from dbt_assets.materializations.guards.keys import key_parts
from dbt_assets.materializations.guards.narrowing import TIMES, kind_of
from dbt_assets.orchestration.partitions import Calendar


class WindowGuard:
    """Make it before the build. Where that cannot be undone, the query's rows are judged first."""

    def __init__(self, build: Build, calendar: Calendar, window: Window) -> None:
        self._build = build
        self._calendar = calendar
        self._window = window
        self._hooks = build.config["pre-hook"]
        self._can_undo = (
            build.engine.facts.transactions
            and is_built_in(build)
            and all(hook["transaction"] for hook in self._hooks)
        )
        self._columns = Columns.of(build.engine, build.relation)
        times = [column.quoted for column in self._columns if kind_of(column) in TIMES]
        self._before = {column: self._count(build.relation, column) for column in times}

    def keep_rows(self, asked: Window | None, start_var: str) -> None:
        """A partition that nobody asked for must not shrink: its source may have expired."""
        build = self._build
        if not (self._hooks or self._can_undo):  # the query gives only some of the rows that stay
            return
        total = build.count_rows(build.relation)

        def check(after: Relation) -> None:
            columns = self._deleted_by()
            lost = [
                start
                for column in columns
                for start in self._shrunk(self._before[column], self._count(after, column))
                if not (asked and asked.start <= start < asked.end)
            ]
            if lost or (not columns and build.count_rows(after) < total):
                raise self._loss(lost, start_var)

        self._judge(check)

    def refuse_earlier_rows(self, children: Sequence[Relation]) -> None:
        """The tables of `children` take only rows that are newer than those they have."""

        def check(after: Relation) -> None:
            for column, before in self._before.items():
                if before and self._window.start < (earliest := min(before)):
                    found = min(self._count(after, column), default=earliest)
                    if self._window.start <= found < earliest:
                        raise self._passed_over(earliest, children)

        self._judge(check)

    def _judge(self, check: Callable[[Relation], None]) -> None:
        build = self._build
        if self._can_undo:
            build.scope.before_commit.append(lambda: check(build.relation))
        else:
            query = build.stage(build.sql, "__dbt_trial")
            try:
                check(query)
            finally:
                build.connection.drop(query)

    def _deleted_by(self) -> list[str]:
        """The time columns in the key, in the pre-hooks, or in what they ran for this window."""
        build, window = self._build, self._window
        days = f"{window.start:%Y-%m-%d}", f"{window.end:%Y-%m-%d}"
        ran = (sql for sql in build.scope.templates_statements if any(d in sql for d in days))
        written = (hook["sql"].replace("'", " ") for hook in self._hooks)
        texts = [*key_parts(build.config["unique_key"]), *written, *ran]
        named = {column.quoted for text in texts for column in self._columns.used_in(text)}
        # A query that is tried first has no rows outside its window, so no total to compare.
        return [c for c in self._before if c in named or not (named or self._can_undo)]

    def _shrunk(self, before: dict[datetime, int], after: dict[datetime, int]) -> list[datetime]:
        """A hook may delete all that follows the window's start, which only running it shows."""
        return [
            start
            for start, count in before.items()
            if after.get(start, 0) < count
            and self._window.start <= start
            and (self._can_undo or start < self._window.end)
        ]

    def _count(self, rows: Relation, column: str) -> dict[datetime, int]:
        query = self._build.macro("rows_per_period_sql", rows, column, self._calendar.grain)
        return {parse_time(start): count for start, count in self._build.connection.query(query)}

    def _loss(self, lost: list[datetime], start_var: str) -> DataError:
        calendar = self._calendar
        where = f" up to {calendar.key(max(lost))}" if lost else ""
        later = calendar.text(shift(max(lost), calendar.grain, 1)) if lost else "a later time"
        cause = f"Partitions{where} that nobody asked for would come back with fewer rows."
        fix = (
            f"If their source has expired, launch again with the var `{start_var}` set to {later}."
        )
        fix += " To replace their rows, materialize those partitions."
        return DataError(f"{cause} Nothing was changed.", self._build.node.where, fix)

    def _passed_over(self, earliest: datetime, children: Sequence[Relation]) -> DataError:
        names = ", ".join(map(str, children))
        cause = f"This adds rows before {self._calendar.key(earliest)}, its earliest so far, and"
        cause += f" the incremental {names} would not go back for them. Nothing was changed."
        fix = "Launch it with its descendants as a full refresh, or drop their tables first."
        return DataError(cause, self._build.node.where, fix)

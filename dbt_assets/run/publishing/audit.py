"""Running a node's tests on what it has built and not yet published."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from msgspec.structs import asdict, replace

from dbt_assets.core.errors import DatabaseError
from dbt_assets.core.events import Result
from dbt_assets.core.node import Node
from dbt_assets.core.relation import Relation
from dbt_assets.core.sql import standing_in_for
from dbt_assets.materializations.build import Build
from dbt_assets.materializations.dispatch import materialize
from dbt_assets.run.publishing.rejected_rows import RejectedRows, drop_earlier
from dbt_assets.run.tasks import Task
from dbt_assets.templating.run_scope import RunScope

Attempt = Callable[[Task, RunScope], Result]


class RejectedError(Exception):
    """It is not a `DbtAssetsError`, so that nothing between the test and the rollback takes it."""


class _Successor(Relation, frozen=True):
    """Tests may qualify columns with the table's usual name."""

    usual_name: str = ""

    def __str__(self) -> str:
        table = self.render()
        if self.row_filter:
            table = f"(select * from {table} where {self.row_filter})"
        return standing_in_for(table, self.usual_name)


class Audit:
    def __init__(self, build: Build, tests: list[Node], attempt: Attempt) -> None:
        self._build = build
        self._tests = tests
        self._attempt = attempt
        self._rejected: list[tuple[Result, RejectedRows]] = []
        self.results: list[Result] = []

    def check_successor(self, staged: Relation) -> None:
        name = self._build.relation.include(database=False, schema=False).render()
        fields: dict[str, Any] = asdict(staged)
        self._build.engine.catalog.doubt(staged)  # tests may ask for its columns
        self._check({self._build.node.unique_id: _Successor(**fields, usual_name=name)})

    def check_in_place(self) -> None:
        self._check({})

    def keep_rejected_rows(self) -> None:
        """After the rollback."""
        for result, rows in self._rejected:
            result.message = f"{result.message}. {rows.keep()}"

    def drop_rejected_rows(self) -> None:
        for test in self._tests:
            drop_earlier(self._build, test)

    def _check(self, stand_ins: dict[str, Relation]) -> None:
        """Only the first call counts: the pointer to a model's latest version comes later."""
        if self.results:
            return
        failing = []
        for test in self._tests:
            scope = RunScope(self._build.scope.invocation, _without_storing(test))
            scope.stand_ins = stand_ins
            result = self._attempt(lambda scope: materialize(Build(scope)), scope)
            result.node = test
            self.results.append(result)
            if result.status == "error":  # the transaction may take no more statements
                raise RejectedError
            if result.failed and test.config["store_failures"] is not False:
                failing.append((result, scope))
        with suppress(DatabaseError):  # the verdict stands without them
            for result, scope in failing:
                self._rejected.append((result, RejectedRows(Build(scope))))
        if any(result.failed for result in self.results):
            raise RejectedError


def _without_storing(test: Node) -> Node:
    """Stored failures describe the published table."""
    return replace(test, config=test.config | {"store_failures": False})

"""A run that builds and tests its nodes."""

import time
from collections.abc import Sequence
from contextlib import ExitStack, nullcontext
from functools import partial

from dbt_assets.core.errors import DatabaseError
from dbt_assets.core.events import Result
from dbt_assets.core.node import Node
from dbt_assets.engines.connection import LockNeeds, RelationChanged
from dbt_assets.materializations.build import Build, Materialize, Wrapper
from dbt_assets.materializations.data_test import stores_failures
from dbt_assets.materializations.dispatch import is_built_in, materialize
from dbt_assets.materializations.refused_configs import refusing_configs
from dbt_assets.materializations.transient_errors import with_retries
from dbt_assets.run.artifacts.last_results import keep_last_results, last_results
from dbt_assets.run.runner import Run
from dbt_assets.run.scheduler import Scheduler
from dbt_assets.run.shared_scans import SharedScans
from dbt_assets.run.state.defer import defer
from dbt_assets.templating.invocation import Invocation
from dbt_assets.templating.run_scope import RunScope

SCHEMA_PAUSE_SECONDS = 0.5


class BuildRun(Run):
    """Builds and tests nodes, each through the `wrappers`, then skipping, publishing, scans.

    Each may change its request, or answer for it. At the end stands the node's materialization.
    """

    def __init__(
        self,
        invocation: Invocation,
        selected: set[str],
        wrappers: Sequence[Wrapper] = (),
        runs_hooks: bool = True,
    ) -> None:
        super().__init__(invocation, selected, self._build, runs_hooks)
        self.planned = {n for n in selected if not self._nodes[n].is_ephemeral}
        self._wrappers = [*wrappers, refusing_configs]

    def record(self) -> None:
        super().record()
        keep_last_results(self.invocation, self.results)

    def _prepare(self) -> None:
        self.invocation = defer(self.invocation, self.planned)
        if not self._hooks("on-run-start"):  # which may change what a new session starts with
            self.invocation.engine.connect_ahead(min(self.invocation.threads, len(self.planned)))
        self._create_schemas()

    def _visit_all(self, waits: dict[str, list[str]]) -> None:
        invocation, options = self.invocation, self.invocation.options
        with ExitStack() as at_the_end:
            at_the_end.callback(invocation.engine.after_builds)
            if options.skip_unchanged:
                from dbt_assets.run.skipping import Skipper

                self._wrappers.append(skipper := Skipper(invocation))
                at_the_end.callback(skipper.finish)
            if options.publish_after_tests:
                from dbt_assets.run.publishing import Publisher

                publisher = Publisher(invocation, self.planned, waits, self._attempt)
                self._wrappers.append(publisher)
                self._known_results = publisher.tests_of_rejected
            self._wrappers.append(scans := SharedScans(invocation, self.planned, waits))
            scheduler = Scheduler(waits, self._visit, scans.follows, self._expected_seconds())
            scheduler.run(invocation.threads)

    def _expected_seconds(self) -> dict[str, float]:
        """What the nodes took last time, where their order can save time."""
        last = last_results(self.invocation) if self.invocation.threads > 1 else {}
        return {n: result.seconds for n, result in last.items() if n in self.planned}

    def _build(self, scope: RunScope) -> Result:
        """The task of each node: `materialize` within the wrappers, the first one outermost."""
        work: Materialize = materialize
        for wrapper in reversed(self._wrappers):
            work = partial(_wrapped, wrapper, work)

        def start_over() -> Result:
            scope.transcript.main_statements.clear()
            build = Build.of(scope.continued())
            try:
                with build.engine.building(build.node, build.scope.call):
                    return _build_under_lock(build, work)
            except RelationChanged:
                return start_over()

        return with_retries(scope, start_over, reconnect=True)

    def _create_schemas(self) -> None:
        invocation, engine = self.invocation, self.invocation.engine
        store_all = invocation.options.store_failures
        needed = {
            (node.database, str(node.schema)): node
            for node in map(self._nodes.__getitem__, sorted(self.planned))
            if node.has_relation
            or node.kind == "function"
            or (node.kind == "test" and stores_failures(node.typed_config, store_all))
        }
        present = {database: engine.connection.schemas(database) for database, _ in needed}
        for (database, schema), node in needed.items():
            name = engine.stored_name(schema, engine.quote_policy.schema)
            if name not in (engine.stored_name(found, True) for found in present[database]):
                try:
                    self._create_schema(node)
                except DatabaseError:  # another run may be making it: a lease needs a schema first
                    time.sleep(SCHEMA_PAUSE_SECONDS)
                    self._create_schema(node)

    def _create_schema(self, node: Node) -> None:
        engine = self.invocation.engine
        relation = engine.relation_of(node).without_identifier()
        with engine.connection.lock(relation), engine.connection.transaction(begin=False):
            RunScope(self.invocation, node).statements.create_schema(relation)


def _wrapped(wrapper: Wrapper, inner: Materialize, build: Build) -> Result:
    return wrapper(build, inner)


def _build_under_lock(build: Build, work: Materialize) -> Result:
    """Do the work while no other run builds the same relation."""
    if not build.node.has_relation:
        return work(build)
    engine = build.engine
    engine.check_name(build.relation)
    # The lock comes before compiling, because `is_incremental()` looks at the table.
    lock = build.connection.lock_to_build(build.relation, _lock_needs(build))
    with lock if build.locks_first else nullcontext():
        try:
            return work(build)
        except BaseException:
            engine.catalog.invalidate(build.relation)
            raise


def _lock_needs(build: Build) -> LockNeeds:
    if not build.keeps_nothing:
        return LockNeeds()
    has_other_steps = (
        build.node.hooks
        or build.node.kind == "test"  # it goes on to count the failures that it has stored
        or build.node.config.get("sql_header")
        or build.options.publish_after_tests
        or build.ddl_overrides
    )
    return LockNeeds(
        keeps_nothing=True, is_one_transaction=not has_other_steps and is_built_in(build)
    )

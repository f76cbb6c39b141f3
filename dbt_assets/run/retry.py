"""`retry`: the nodes and batches that an earlier run did not finish."""

from dbt_assets.core.events import FAILURES, Result
from dbt_assets.core.time import Window, parse_time
from dbt_assets.materializations.build import Build
from dbt_assets.materializations.dispatch import materialize
from dbt_assets.materializations.incremental import starts_afresh
from dbt_assets.run.state.earlier import Earlier
from dbt_assets.run.tasks import build_node
from dbt_assets.templating.run_scope import RunScope


class Unfinished:
    def __init__(self, earlier: Earlier) -> None:
        results = earlier.run.results
        self.results = {r["unique_id"]: r for r in results if r["status"] in (*FAILURES, "skipped")}

    def build(self, scope: RunScope) -> Result:
        return build_node(scope, self._materialize)

    def _materialize(self, build: Build) -> Result:
        batches = self.results[build.node.unique_id].get("batch_results") or {}
        if build.node.is_microbatch and batches.get("failed"):
            if batches.get("successful"):  # a second full refresh would drop them
                build.scope.bound["should_full_refresh"] = lambda: False
            if not starts_afresh(build):
                failed = (Window(*map(parse_time, span)) for span in batches["failed"])
                build.scope.chosen_batches = sorted(failed)
        return materialize(build)

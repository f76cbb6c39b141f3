"""Which assets a step builds and which checks it runs. That is not always what Dagster selected."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import dagster as dg

from dbt_assets.core.time import Window, joined
from dbt_assets.orchestration.assets.checks import Check, Checks, source_tests
from dbt_assets.orchestration.internals import backend
from dbt_assets.orchestration.internals.baseline import checks_of_run
from dbt_assets.orchestration.partitions import calendar_of
from dbt_assets.orchestration.project import DbtProject
from dbt_assets.orchestration.step.config import RunConfig
from dbt_assets.orchestration.step.partitions import RunPartitions
from dbt_assets.orchestration.step.retries import EarlierTries
from dbt_assets.run.partitions.request import Attempt
from dbt_assets.run.retry import FailedBatches


class Work(NamedTuple):
    assets: dict[str, dg.AssetKey]  # by unique id
    checks: list[Check]
    nodes: set[str]  # of both
    held_back: dict[str, dg.AssetKey]  # of these, the ones below an asset that another step failed
    versions: Mapping[str, str]  # the code versions with the run's variables, by unique id
    kept: set[dg.AssetKey]  # selected, but an earlier try has built them
    left_out: set[dg.AssetKey]  # selected in Dagster, but not by the run's `select`
    checks_left_out: set[dg.AssetCheckKey]  # likewise
    reported: dict[dg.AssetKey, set[str | None]]  # the partitions that earlier tries have built
    failed_batches: dict[str, FailedBatches]
    attempt: Attempt


class WorkPlanner:
    def __init__(
        self,
        project: DbtProject,
        checks: Checks,
        context: dg.AssetExecutionContext,
        tries: EarlierTries,
        partitions: RunPartitions,
    ) -> None:
        self.project = project
        self.checks = checks
        self.context = context
        self.tries = tries
        self.partitions = partitions
        self.selected = set(context.selected_asset_keys)
        self.missing = backend().missing_inputs(context)

    def work(self, config: RunConfig) -> Work:
        """The selection, narrowed by the run's config, with the tests of its sources.

        A retry leaves out what is built, and adds what has changed since, with the checks of that.
        """
        project, tries, versions = self.project, self.tries, config.code_versions()
        outdated, narrowed = tries.outdated(versions), config.selected()
        reported = {key: built.partitions for key, built in tries.built.items()}
        if not (backend().corrects_plans or self.context.retry_number):
            # What Dagster has planned would turn red, and start nothing, unless it is built again.
            outdated |= self.selected & reported.keys()
            reported = {key: set() if key in self.selected else reported[key] for key in reported}
        keys = self._to_retry(outdated) if tries.run_ids else self.selected
        tests = (k for k in self.context.selected_asset_check_keys if self.checks[k].kind == "test")
        if not (keys or any(tests)):
            keys = self.selected  # what failed was a hook, and hooks run only with some node
        wanted = {node.unique_id: key for key, node in project.buildable.items() if key in keys}
        assets = {n: key for n, key in wanted.items() if narrowed is None or n in narrowed}
        checks = self._checks(assets, config, narrowed)
        nodes = {*assets, *(check.node.unique_id for check in checks)}

        failed = tries.failed_batches
        spans = {
            n: self._spans(n, tries.built[key].partitions)
            for n, key in assets.items()
            if key in outdated
        }
        return Work(
            assets,
            checks,
            nodes,
            self._held_back(nodes),
            versions,
            self.selected - keys,
            {key for n, key in wanted.items() if n not in assets},
            {*self.context.selected_asset_check_keys} - {check.spec.key for check in checks},
            reported,
            {n: FailedBatches(failed[key]) for n, key in assets.items() if key in failed},
            Attempt(tries.first_run_id, tries.run_ids, spans),
        )

    def _checks(
        self, assets: Mapping[str, dg.AssetKey], config: RunConfig, narrowed: set[str] | None
    ) -> list[Check]:
        project, tries, keys = self.project, self.tries, set(assets.values())
        in_run = checks_of_run(self.context)
        chosen, added = set(self.context.selected_asset_check_keys), set[dg.AssetCheckKey]()
        above = project.parsed.dag.ancestors(assets) if tries.run_ids else set()
        tested = keys | (tries.built.keys() & map(project.keys.get, above))
        excluded = set() if narrowed is not None else project.selections.excluded_by(config.job)
        for key, check in self.checks.items():
            node = check.node
            if key in tries.failed_checks and check.kind == "test" and above & {*node.parents}:
                added.add(key)  # a backfill's retry would select only what the test held back
            is_of_backfill = key.asset_key in tries.unlaunched and key.asset_key not in tries.assets
            if key in tries.checks or is_of_backfill:
                read = {key.asset_key, *(dep.asset_key for dep in check.spec.additional_deps or ())}
                added |= {key} if read & keys else set()
            if check.kind == "batches" and key.asset_key in keys:  # a retry learns of holes from it
                chosen.add(key)
            is_due = (
                key.asset_key in tested if node.parents else len(keys) == len(project.buildable)
            )
            if is_due and not check.is_shown and node.unique_id not in excluded:
                added.add(key)
        if narrowed is not None:
            chosen, added = (
                {key for key in found if self.checks[key].node.unique_id in narrowed}
                for found in (chosen, added)
            )
        if config.values["test_sources"] and not self._are_tests_deselected(in_run | tries.checks):
            tests = source_tests(project, self.checks, assets)
            tests = {key for key in tests if self.checks[key].node.unique_id not in excluded}
            added |= tests
            chosen |= tests & self.context.selected_asset_check_keys
        chosen |= added - in_run  # the others are another step's
        return [check for key, check in self.checks.items() if key in chosen]

    def _to_retry(self, outdated: set[dg.AssetKey]) -> set[dg.AssetKey]:
        """What is unfinished or outdated, and whatever of the request lies below that."""
        project, tries, selected = self.project, self.tries, self.selected
        dag, layer = project.parsed.dag, self.context.job_def.asset_layer
        of_other_steps = {*layer.executable_asset_keys} - selected
        asked = (selected | tries.assets) & project.buildable.keys()
        wanted = {key for key in asked if not tries.is_finished(key, self._asked(key))} | outdated
        nodes = {project.buildable[key].unique_id for key in wanted & project.buildable.keys()}
        # These hold the partition of whichever run built them last.
        wanted |= {project.keys[n] for n in dag.ancestors(nodes) & project.slices} & asked
        requested = selected | tries.built.keys() | tries.unlaunched
        wanted |= {
            project.keys[n] for n in dag.descendants(nodes) if project.keys.get(n) in requested
        }
        return (wanted & project.buildable.keys()) - of_other_steps

    def _asked(self, key: dg.AssetKey) -> list[str]:
        return self.partitions.of(self.project.partitions_of(self.project.buildable[key])).keys

    def _held_back(self, nodes: Collection[str]) -> dict[str, dg.AssetKey]:
        """The nodes below what an earlier step has failed, each with that asset. Parents first."""
        project, missing = self.project, self.missing.keys() - self.selected
        found: dict[str, dg.AssetKey] = {}
        for unique_id in project.parsed.dag.order if missing else ():
            if unique_id in nodes:
                read = [
                    unique_id,
                    *(n.unique_id for n in project.upstream(project.nodes[unique_id])),
                ]
                keys = (found.get(n) or project.keys.get(n) for n in read)
                if cause := next((key for key in keys if key in missing), None):
                    found[unique_id] = cause
        return found

    def _are_tests_deselected(self, in_run: Collection[object]) -> bool:
        """Whether the assets have tests, and the run was launched without any of them."""
        own = [
            key
            for key, check in self.checks.items()
            if check.kind == "test" and check.is_shown and key.asset_key in self.selected
        ]
        return bool(own) and not any(key in in_run for key in own)

    def _spans(self, unique_id: str, partitions: Collection[str | None]) -> list[Window]:
        calendar = calendar_of(self.project.specs[unique_id].partitions_def)
        return joined(calendar.window(key, key) for key in partitions if key) if calendar else []

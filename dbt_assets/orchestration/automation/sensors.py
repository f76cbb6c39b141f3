"""The sensors that watch sources, code and partitions."""

from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import timedelta
from functools import cache, cached_property
from typing import Any

import dagster as dg
import msgspec

from dbt_assets.core.errors import DbtAssetsError, ProjectError, UnreachableError
from dbt_assets.core.events import Result, Started
from dbt_assets.core.node import Node
from dbt_assets.core.time import Window, now, without
from dbt_assets.core.values import digest
from dbt_assets.orchestration.assets.checks import evaluation
from dbt_assets.orchestration.automation.adopted import AdoptedVersions
from dbt_assets.orchestration.automation.jobs import Jobs
from dbt_assets.orchestration.automation.requests import Pending, Requests
from dbt_assets.orchestration.automation.ticks import Sweep, status
from dbt_assets.orchestration.internals import backend
from dbt_assets.orchestration.partitions import Calendar, calendar_of
from dbt_assets.orchestration.settings import Sensor
from dbt_assets.run.freshness import FreshnessRun
from dbt_assets.templating.invocation import Invocation
from dbt_assets.templating.run_scope import RunScope

Context = dg.SensorEvaluationContext
Watch = Callable[[Context, set[str]], dg.SensorResult]
BUSY = "The last run has not finished."


class Cursor(msgspec.Struct, omit_defaults=True):
    round: int = 0  # counts the requests
    sources: dict[str, str] = {}  # a digest of each one's rows, when a run was last requested
    code: str = ""  # a digest of the code versions, likewise
    pending: Pending | None = None
    unread: list[str] = []  # the nodes that the last tick had no time for

    @staticmethod
    def of(context: Context) -> "Cursor":
        count, _, code = (context.cursor or "0-").partition("-")
        if count.isdecimal():  # as `changed_models` of version 0.1 wrote it
            return Cursor(round=int(count), code=code)
        return msgspec.json.decode(str(context.cursor), type=Cursor)

    def __str__(self) -> str:
        return msgspec.json.encode(self).decode()


class Sensors:
    def __init__(self, jobs: Jobs) -> None:
        self.jobs = jobs
        self.project = jobs.project
        self.specs = {
            key: self.project.specs[n.unique_id] for key, n in self.project.buildable.items()
        }

    def __iter__(self) -> Iterator[dg.SensorDefinition]:
        project, settings = self.project, self.project.settings.sensors
        built = list(project.buildable.values())
        if sources := list(project.parsed.manifest.of_kind("source")):
            yield self._sensor(self.new_rows, settings.new_rows, sources, minutes=5)
        if timed := [c.node for c in self.jobs.checks.values() if c.kind == "freshness"]:
            yield self._sensor(self.source_freshness, settings.source_freshness, timed, minutes=15)
        yield self._sensor(self.changed_models, settings.changed_models, built, minutes=1)
        if partitioned := list(filter(project.keeps_partitions, built)):
            yield self._sensor(
                self.missed_partitions, settings.missed_partitions, partitioned, minutes=60
            )
        automated = [key for key, spec in self.specs.items() if spec.automation_condition]
        if automated and project.settings.has_own_defaults:  # else Dagster's own sensor goes on
            yield dg.AutomationConditionSensorDefinition(
                f"{project.name}_automation",
                target=dg.AssetSelection.assets(*automated),
                default_status=status(project.settings.enabled),
            )

    def _sensor(
        self, watch: Watch, settings: Sensor, candidates: Sequence[Node], minutes: int
    ) -> dg.SensorDefinition:
        project = self.project
        selected = project.select(settings)
        watched = selected.intersection(node.unique_id for node in candidates)
        if settings.select and selected and candidates and not watched:
            cause = f"The sensor `{watch.__name__}` can watch none of what it selects."
            fix = f"Select such as the {candidates[0].kind} {candidates[0].label}."
            raise ProjectError(cause, settings.place_of("select"), fix)

        def tick(context: dg.SensorEvaluationContext) -> dg.SensorResult:
            try:
                with backend().pooling(context.instance):
                    return watch(context, watched)
            except UnreachableError as error:
                return dg.SensorResult(skip_reason=f"The warehouse is out of reach. {error}")

        return dg.SensorDefinition(
            name=f"{project.name}_{watch.__name__}",
            evaluation_fn=tick,
            job=None if watch == self.source_freshness else self.jobs.jobs[self.jobs.whole],
            description=watch.__doc__,
            minimum_interval_seconds=int(
                (settings.every or timedelta(minutes=minutes)).total_seconds()
            ),
            default_status=status(
                project.settings.enabled if settings.enabled is None else settings.enabled
            ),
        )

    def new_rows(self, context: Context, watched: set[str]) -> dg.SensorResult:
        """When a source has new rows, builds what is downstream of it."""
        project, cursor = self.project, Cursor.of(context)
        sweep = Sweep(watched, cursor.unread)
        if self._requests(context).is_building():
            return dg.SensorResult(skip_reason=BUSY)
        found, notes = dict[str, tuple[Any, ...]](), []
        with project.connected(wait=False) as invocation, sweep.budget.limiting(invocation):
            for unique_id in sweep:
                try:
                    found[unique_id] = _observe(invocation, project.nodes[unique_id])
                except UnreachableError:
                    raise
                except DbtAssetsError as error:
                    if not sweep.budget.is_spent:
                        notes.append(f"Cannot read {project.nodes[unique_id].label}.")
                        context.log.warning(f"{notes[-1]} {error}")
        marks = {n: digest(*seen)[:12] for n, seen in found.items()}
        changed = [n for n, mark in marks.items() if cursor.sources.get(n) != mark]
        cursor.sources, cursor.unread = cursor.sources | marks, sweep.unread
        notes += self._notes(context, sweep)
        idle = " ".join([f"No source {'that was read ' * bool(notes)}has new rows.", *notes])
        # With a data version on these, Dagster would show their children as unsynced for ever.
        observations = [
            dg.AssetObservation(project.keys[n], metadata={"dagster/row_count": found[n][0]})
            for n in changed
        ]
        return self._build(context, cursor, changed, idle, observations)

    def source_freshness(self, context: Context, watched: set[str]) -> dg.SensorResult:
        """Checks that sources have had rows lately."""
        checks = {c.node.unique_id: c for c in self.jobs.checks.values() if c.kind == "freshness"}
        sweep, events = Sweep(watched, Cursor.of(context).unread), []
        keys, instance = list(self.project.buildable), context.instance
        has_run = cache(lambda: any(instance.get_latest_materialization_events(keys).values()))
        with self.project.connected(wait=False) as invocation, sweep.budget.limiting(invocation):
            invocation.engine.connection.query("select 1")  # out of reach is not stale
            run = FreshnessRun(invocation, set(sweep.nodes))
            for event in run.stream():
                if sweep.budget.is_spent:  # nor is cancelled
                    continue
                if isinstance(event, Started):
                    sweep.started.add(event.node.unique_id)
                elif isinstance(event, Result):
                    sweep.finished.add(event.node.unique_id)
                    if event.freshness or has_run():  # the first run may make the sources
                        events.append(
                            evaluation(checks[event.node.unique_id], event, invocation.id)
                        )
        said = " ".join([f"Sources checked: {len(events)}.", *self._notes(context, sweep)])
        cursor = str(Cursor(unread=sweep.unread))
        return dg.SensorResult(skip_reason=said, cursor=cursor, asset_events=[*events])

    def changed_models(self, context: Context, watched: set[str]) -> dg.SensorResult:
        """After a deploy, builds the models that are new or changed, and what is downstream."""
        buildable, cursor = self.project.buildable, Cursor.of(context)
        wanted = {
            k: self.specs[k].code_version for k, n in buildable.items() if n.unique_id in watched
        }
        deployed, changed = digest(sorted(wanted.items()))[:12], []
        if cursor.code == deployed and not cursor.pending:
            return dg.SensorResult(skip_reason="The code has not changed.")
        if self._requests(context).is_building():
            return dg.SensorResult(skip_reason=BUSY)
        if cursor.code != deployed and wanted:
            built = context.instance.get_latest_materialization_code_versions(list(wanted))
            if any(built.values()):
                adopted = AdoptedVersions(context.instance, self.project.name)
                changed = [
                    buildable[key].unique_id
                    for key, version in wanted.items()
                    if built[key] != version and not adopted.is_current(key, built[key], version)
                ]
        cursor.code = deployed
        return self._build(context, cursor, changed, "No model has changed since it was built.")

    def missed_partitions(self, context: Context, watched: set[str]) -> dg.SensorResult:
        """Builds the past partitions that no run has tried, and what is downstream."""
        requests = self._requests(context)
        sweep = Sweep(watched, Cursor.of(context).unread)
        if requests.is_building():
            return dg.SensorResult(skip_reason=BUSY)
        gaps: dict[tuple[Window, Calendar], list[str]] = {}
        for unique_id in sweep:
            spec = self.project.specs[unique_id]
            calendar = calendar_of(spec.partitions_def)
            assert calendar
            built, failed, running = backend().statuses(context.instance, spec.key, calendar)
            if without(built, failed) and not running:
                latest = str(calendar.latest)  # which the schedule builds
                past = Window(calendar.history.start, calendar.window(latest, latest).start)
                for gap in without([past], built + failed):
                    gaps.setdefault((gap, calendar), []).append(unique_id)
        runs: list[dg.RunRequest] = []
        for (gap, calendar), models in sorted(gaps.items(), key=lambda entry: entry[0][0]):
            if not (runs and sweep.budget.is_spent):  # the others are found again
                runs += requests.for_gap(models, calendar.keys(gap))
        idle = "The missing partitions were tried lately." if gaps else "No partition is missing."
        said = None if runs else " ".join([idle, *self._notes(context, sweep)])
        return dg.SensorResult(runs, skip_reason=said, cursor=str(Cursor(unread=sweep.unread)))

    def _build(
        self,
        context: Context,
        cursor: Cursor,
        changed: Collection[str],
        idle: str,
        events: Sequence[dg.AssetObservation] = (),
    ) -> dg.SensorResult:
        """Ask for a run if there are changes, or if it is time to try the unbuilt ones again."""
        requests, runs = self._requests(context), list[dg.RunRequest]()
        cursor.pending = pending = requests.still_pending(cursor.pending)
        if pending and not changed and (pause := requests.pause(pending)):
            labels = ", ".join(self.project.nodes[n].label for n in sorted(pending.found_at))
            idle = f"No run has built all that depends on {labels}."
            idle += f" The next try is at {now() + pause:%Y-%m-%d %H:%M} UTC, or after a change."
        elif pending or changed:
            cursor.round += 1
            key = f"{cursor.round}-{digest(cursor.sources, cursor.code)[:12]}"
            runs, cursor.pending = requests.for_changes(changed, pending, key)
            idle = "Nothing depends on what has changed."
        said = None if runs else idle
        return dg.SensorResult(runs, skip_reason=said, cursor=str(cursor), asset_events=[*events])

    def _notes(self, context: Context, sweep: Sweep) -> list[str]:
        """What the tick had no time for."""
        notes = [f"{self.project.nodes[n].label} takes too long to read." for n in sweep.too_slow]
        for note in notes:
            context.log.warning(note)
        return notes + [f"Left for the next tick: {len(sweep.unread)}."] * bool(sweep.unread)

    def _requests(self, context: Context) -> Requests:
        return Requests(self.jobs, context.instance, self._code)

    @cached_property
    def _code(self) -> str:
        return digest(sorted((key, spec.code_version) for key, spec in self.specs.items()))[:12]


def _observe(invocation: Invocation, source: Node) -> tuple[Any, ...]:
    """The count of rows and the newest load time."""
    scope = RunScope(invocation, source)
    query = scope.statements.row_count_sql(scope.get("this"), source.details["loaded_at_field"])
    [(count, *newest)] = invocation.engine.connection.query(str(query))
    return count, *map(str, newest)

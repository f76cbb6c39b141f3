"""Microbatch models: one query and one transaction for each span of event time.

A first build or full refresh fills a table aside and then publishes it, so a run that is killed
half way leaves no hole for later runs to pass over.
"""

from dbt_assets.core.errors import DataError, DbtAssetsError, UnreachableError
from dbt_assets.core.events import Batch, Result, Status
from dbt_assets.core.relation import Relation
from dbt_assets.core.time import Window, parse_time, periods, shift
from dbt_assets.materializations import guards
from dbt_assets.materializations.build import Build
from dbt_assets.materializations.incremental import add_rows, starts_afresh
from dbt_assets.templating.run_scope import RunScope

ERRORS_SHOWN = 3


def microbatch(build: Build) -> Result:
    afresh, existing = starts_afresh(build), build.existing
    if not afresh and build.options.reads_partial_data:
        message = "Left as it is: part of the data would replace whole batches."
        return Result(node=build.node, status="success", message=message)
    for inside_transaction in (False, True):
        build.run_hooks("pre-hook", inside_transaction)
    build.connection.commit()

    target = build.aside("table") if afresh else build.relation
    created, batches, rows = not afresh, [], 0
    for window in batch_windows(build, afresh):
        try:
            with build.connection.transaction():
                rows += _run_batch(build, window, target, created)
        except DbtAssetsError as error:
            if isinstance(error, UnreachableError) or build.scope.invocation.cancelled:
                raise
            batches.append(Batch(window, str(error)))
        else:
            created = True
            batches.append(Batch(window))

    failed = [batch for batch in batches if batch.error]
    if afresh and failed and existing is not None:  # the old table has what the new one lacks
        build.connection.drop(target)
        batches = [Batch(b.window, b.error or "The full refresh was undone.") for b in batches]
    elif created:
        with build.connection.transaction():
            if afresh:
                build.publish(target)
            build.finish()
        build.run_hooks("post-hook", inside_transaction=False)
    return _result(build, batches, failed, rows, afresh)


def batch_windows(build: Build, afresh: bool) -> list[Window]:
    if build.scope.chosen_batches is not None:
        return build.scope.chosen_batches
    config, options = build.config, build.options
    grain, begin = config["batch_size"], parse_time(config["begin"])
    present = options.as_of or build.scope.invocation.started_at
    start = begin if afresh else max(begin, shift(present, grain, -int(config["lookback"])))
    window = options.event_time or Window(start, shift(max(present, begin), grain, 1))
    if options.sample:
        window = Window(
            max(window.start, options.sample.start), min(window.end, options.sample.end)
        )
    return periods(window, grain)[-1:] if options.empty else periods(window, grain)


def _run_batch(build: Build, window: Window, target: Relation, created: bool) -> int:
    scope = RunScope(build.scope.invocation, build.node, window)
    scope.bound |= {"this": target, "is_incremental": lambda: created}
    scope.main_statements = build.scope.main_statements = []
    batch = Build(scope)
    build.scope.compiled_code = batch.sql
    staged = batch.stage(batch.sql)
    if not guards.unique_key(batch):
        _keep_to_window(batch, staged, window)
    if created:
        return add_rows(batch, staged, target).rows_affected or 0
    reply = batch.run(
        batch.macro("get_create_table_as_sql", False, target, f"select * from {staged}")
    )
    batch.connection.drop(staged)
    return reply.rows_affected or 0


def _keep_to_window(batch: Build, staged: Relation, window: Window) -> None:
    """Without a key, a row outside its batch would be doubled or deleted by other batches."""
    column = batch.config["event_time"]
    inside = batch.macro("event_time_filter", column, window.start, window.end)
    outside, untimed = guards.count_rows_where(
        batch, staged, [f"not ({inside})", f"{column} is null"]
    )
    if untimed or (outside and batch.scope.filtered_inputs):
        cause = f"{outside + untimed} row(s) have a {column} that is NULL or outside the batch."
        fix = "Give the model a `unique_key`, or an `event_time` that follows its inputs'."
        raise DataError(cause, batch.node.line_of("event_time"), fix)
    if outside:  # every batch sees every row, so each row is some batch's
        batch.run(batch.macro("get_delete_sql", staged, [f"not ({inside})"]))


def _result(
    build: Build, batches: list[Batch], failed: list[Batch], rows: int, afresh: bool
) -> Result:
    done = sum(batch.error is None for batch in batches)
    status: Status = "success" if not failed else "partial success" if done else "error"
    lines = [f"{done} of {len(batches)} batches built"]
    lines += [f"Batch {b.window.start:%Y-%m-%d %H:%M}: {b.error}" for b in failed[:ERRORS_SHOWN]]
    return Result(
        node=build.node,
        status=status,
        message="\n".join(lines),
        rows_affected=rows,
        batches=batches,
        rebuilt=afresh and bool(done),
    )

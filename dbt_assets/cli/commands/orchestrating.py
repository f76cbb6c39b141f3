"""The commands that go through Dagster."""

import threading
from functools import partial
from queue import SimpleQueue
from typing import Any

import click
from msgspec.structs import replace

from dbt_assets.cli import options
from dbt_assets.cli.console import Console
from dbt_assets.cli.exits import NODES_FAILED, produced
from dbt_assets.cli.privacy import RowLimits
from dbt_assets.cli.request import project_spec
from dbt_assets.cli.rows import failing_rows
from dbt_assets.core.errors import DbtAssetsError
from dbt_assets.core.events import Event, Result, Rows
from dbt_assets.core.options import EXTRA_FLAGS
from dbt_assets.core.time import now
from dbt_assets.graph.spec import parse_selection
from dbt_assets.project.project import ProjectFile


@click.command()
@click.option("--port", "-p", type=click.IntRange(1, 65535), default=3000, show_default=True)
@options.spec_options
def dev(port: int, **flags: Any) -> None:
    """Serve Dagster's UI and daemon on 127.0.0.1, and reload when a file is saved."""
    from dbt_assets.orchestration.local.dev import serve

    spec = project_spec(flags)
    ProjectFile(spec).target()  # other faults show in the UI, and go away on saving
    raise click.exceptions.Exit(serve(spec, port))


@click.command()
@options.selection()
@click.option("--partition", metavar="KEY[...KEY]", help="Default: the current partition.")
@click.option("--quiet", "-q", is_flag=True, help="Show only errors and `print` calls.")
@options.together(options.publish_after_tests, options.skip_unchanged)
@options.together(options.full_refresh, options.threads, options.state, options.spec_options)
def materialize(partition: str | None, quiet: bool, **flags: Any) -> None:
    """Build and test in one Dagster run, which the UI then shows."""
    from dbt_assets.orchestration.local.materialize import Materialization
    from dbt_assets.orchestration.project import DbtProject
    from dbt_assets.orchestration.settings import STATE_KEYS, Selection

    console, started = Console("error" if quiet else "info"), now()
    state = {name: flags[name] or None for name in STATE_KEYS}
    project = DbtProject(project_spec(flags), state, console.show)
    named = [f"selector:{flags['selector']}"] if flags["selector"] else []
    selection = parse_selection([*flags["select"], *named], flags["exclude"])
    selected = project.selections.select_any(selection)
    excluded = project.selections.excluded_by(Selection(exclude=flags["exclude"]))
    run = Materialization(project, selected, excluded, partition)
    if not any(run.subset):
        console.info("Nothing to do: no asset or check is selected.")
        return

    events: SimpleQueue[Event | None] = SimpleQueue()
    seen: list[Event] = []
    project.watchers += [events.put, seen.append]
    printer = threading.Thread(target=console.follow, args=(iter(events.get, None), run.size))
    printer.start()
    try:
        failure = run.execute(
            {name: flags[name] for name in ("full_refresh", "threads", *EXTRA_FLAGS)}
        )
    finally:
        events.put(None)
        printer.join()
    produced().results = results = [event for event in seen if isinstance(event, Result)]
    evidence = partial(failing_rows, project.parsed, RowLimits(project.parsed))
    shown = [
        replace(r, rows=Rows(r.rows.columns, r.rows.values[: options.FAILING_ROWS_SHOWN]))
        if r.rows
        else r
        for r in results
    ]
    console.summarize(shown, (now() - started).total_seconds(), evidence)
    if failure and not any(result.failed for result in results):
        raise DbtAssetsError(failure)
    if failure:
        raise click.exceptions.Exit(NODES_FAILED)

"""The commands that change the database, or test it."""

from contextlib import closing
from typing import Any

import click

from dbt_assets.cli import options
from dbt_assets.cli.request import Request
from dbt_assets.core.time import now
from dbt_assets.run.load import KINDS_RUN_BY
from dbt_assets.run.runner import Run

NODES_FAILED = 1
_shared = options.together(options.selection_options, options.fail_fast, options.common_options)
_models = options.together(options.full_refresh, options.empty, options.event_time)


def follow(request: Request, run: Run) -> None:
    """Show a run to its end, and exit with dbt's code if anything failed."""
    if not run.planned:
        run.invocation.warn("Nothing to do: no node is selected.", "NothingToDo")
    with closing(run.stream()) as events:
        request.console.follow(events, len(run.planned))
    request.console.summarize(run.results, (now() - run.invocation.started_at).total_seconds())
    if any(result.failed for result in run.results):
        raise click.exceptions.Exit(NODES_FAILED)


def _execute(which: str, flags: dict[str, Any]) -> None:
    request = Request(which, flags)
    invocation = request.load()
    follow(request, Run(invocation, request.select(invocation, KINDS_RUN_BY[which])))


@click.command()
@options.together(_models, options.store_failures, _shared)
def build(**flags: Any) -> None:
    """Build seeds, snapshots and models in order, testing each before its children."""
    _execute("build", flags)


@click.command()
@options.together(_models, _shared)
def run(**flags: Any) -> None:
    """Build models."""
    _execute("run", flags)


@click.command()
@options.together(options.store_failures, _shared)
def test(**flags: Any) -> None:
    """Run data tests and unit tests."""
    _execute("test", flags)


@click.command()
@options.together(options.full_refresh, options.empty, _shared)
def seed(**flags: Any) -> None:
    """Load CSV files."""
    _execute("seed", flags)


@click.command()
@options.together(options.empty, _shared)
def snapshot(**flags: Any) -> None:
    """Record what has changed since the last snapshot."""
    _execute("snapshot", flags)

"""dbt's exit codes."""

from collections.abc import Iterable

import click

from dbt_assets.core.events import Result

NODES_FAILED = 1
CANNOT_RUN = 2  # no node is to blame


def exit_if_failed(results: Iterable[Result]) -> None:
    if any(result.failed for result in results):
        raise click.exceptions.Exit(NODES_FAILED)

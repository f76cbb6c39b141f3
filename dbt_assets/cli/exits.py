"""How a command ends: dbt's exit codes, and what it leaves for a caller in Python."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import click

from dbt_assets.core.events import Result

if TYPE_CHECKING:
    from dbt_assets.templating.invocation import Invocation

NODES_FAILED = 1
CANNOT_RUN = 2  # no node is to blame


@dataclass
class Produced:
    """What a command leaves behind, of which `invoke` makes its `Outcome`."""

    invocation: "Invocation | None" = None
    results: list[Result] = field(default_factory=list)
    listed: list[str] = field(default_factory=list)
    owns_process: bool = False  # it has no caller in Python


def produced() -> Produced:
    """What the running command has produced so far."""
    return click.get_current_context().ensure_object(Produced)


def exit_if_failed(results: Iterable[Result]) -> None:
    """End a command with these results."""
    produced().results = kept = list(results)
    if any(result.failed for result in kept):
        raise click.exceptions.Exit(NODES_FAILED)

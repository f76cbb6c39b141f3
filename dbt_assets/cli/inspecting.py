"""The commands that change nothing in the database."""

from collections import Counter
from contextlib import closing
from typing import Any

import click

from dbt_assets.cli import options
from dbt_assets.cli.building import follow
from dbt_assets.cli.request import Request
from dbt_assets.core.node import Node
from dbt_assets.run.load import KINDS_RUN_BY
from dbt_assets.run.runner import Run
from dbt_assets.run.tasks import compile_node

_LISTED = ("model", "seed", "snapshot", "test", "unit_test", "source", "exposure")


@click.command()
@options.common_options
def parse(**flags: Any) -> None:
    """Read the project, and report what is wrong with it."""
    request = Request("parse", flags)
    counts = Counter(node.kind for node in request.load().manifest.nodes.values())
    request.console.info(
        f"Found {', '.join(f'{kind}: {count}' for kind, count in counts.items())}."
    )


@click.command()
@options.together(options.selection_options, options.full_refresh, options.common_options)
def compile(**flags: Any) -> None:
    """Write the SQL of models, tests and analyses to target/compiled."""
    request = Request("compile", flags)
    invocation = request.load()
    follow(
        request, Run(invocation, request.select(invocation, KINDS_RUN_BY["compile"]), compile_node)
    )


@click.command("list")
@options.together(options.selection_options, options.common_options)
def list_nodes(**flags: Any) -> None:
    """List the selected nodes. Also `ls`."""
    request = Request("list", flags)
    invocation = request.load()
    for unique_id in sorted(request.select(invocation, _LISTED)):
        request.console.print(_selector_of(invocation.manifest.nodes[unique_id]))


def _selector_of(node: Node) -> str:
    if node.kind in ("source", "exposure", "unit_test"):
        return f"{node.kind}:{node.package}.{node.label}"
    return ".".join(node.fqn)


@click.command()
@options.common_options
def debug(**flags: Any) -> None:
    """Check the project, the profile and the connection."""
    request = Request("debug", flags)
    invocation = request.load()
    for name, value in invocation.project.target.items():
        request.console.info(f"{name}: {value}")
    with closing(invocation.engine) as engine:
        engine.connection.query("select 1")
    request.console.info("The project is valid, and the connection works.")

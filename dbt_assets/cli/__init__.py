"""The `dbt-assets` command. It imports only what the chosen subcommand needs."""

import gc
import io
import os
import signal
import sys
import threading
from importlib import import_module

import click

from dbt_assets.cli.arguments import in_clicks_form
from dbt_assets.cli.console import Console
from dbt_assets.cli.exits import CANNOT_RUN, Produced
from dbt_assets.core import VERSION
from dbt_assets.core.errors import DbtAssetsError
from dbt_assets.core.secrets import scrub

COMMANDS = {
    "init": "starting",
    "dev": "orchestrating",
    "materialize": "orchestrating",
    "adopt": "adopting",
    "build": "building",
    "check": "checking",
    "diff": "diffing",
    "plan": "planning",
    "run": "building",
    "test": "building",
    "seed": "building",
    "snapshot": "building",
    "source": "building",
    "run-operation": "building",
    "clone": "building",
    "retry": "retrying",
    "compile": "inspecting",
    "show": "inspecting",
    "parse": "inspecting",
    "list": "listing",
    "debug": "debugging",
    "deps": "housekeeping",
    "clean": "housekeeping",
    "docs": "documenting",
    "lineage": "documenting",
}
"""Each command's module in `commands/`."""

ALIASES = {"ls": "list"}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        name = ALIASES.get(cmd_name, cmd_name)
        if name not in COMMANDS:
            return None
        found = vars(import_module(f"{__name__}.commands.{COMMANDS[name]}")).values()
        return next(c for c in found if isinstance(c, click.Command) and c.name == name)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, in_clicks_form(args, {*COMMANDS, *ALIASES}))

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except DbtAssetsError as error:
            ctx.meta.get("console", Console()).error(error)
        except KeyboardInterrupt:
            click.echo("Cancelled.", err=True)
        raise click.exceptions.Exit(CANNOT_RUN)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, "--version", "-V", "-v", prog_name="dbt-assets")
def cli() -> None:
    """Run a dbt project, by itself or as Dagster assets."""


def _report_crash(kind: object, error: BaseException, trace: object) -> None:
    """Print a traceback without secrets, which Python's own could show."""
    from traceback import format_exception

    click.echo(scrub("".join(format_exception(error)), as_if_read=True), err=True)


def main() -> None:
    gc.set_threshold(1_000_000)  # a command is short, and most of what it makes lives to its end
    sys.excepthook = _report_crash
    if isinstance(sys.stdout, io.TextIOWrapper):  # Windows gives files and pipes a code page
        sys.stdout.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # cancel the SQL, as Ctrl-C does
    try:
        cli(
            sys.argv[1:],
            prog_name="dbt-assets",
            windows_expand_args=False,
            obj=Produced(owns_process=True),
        )
    finally:
        gc.freeze()  # Python would otherwise free each object by itself on the way out
        if any(thread.name.endswith("(worker)") for thread in threading.enumerate()):
            sys.stdout.flush()
            os._exit(CANNOT_RUN)  # Python would wait for the threads of a cancelled Python model

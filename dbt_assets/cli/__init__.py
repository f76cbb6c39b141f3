"""The `dbt-assets` command. It imports only what the chosen subcommand needs."""

import gc
import sys
from importlib import import_module

import click

from dbt_assets.core import VERSION
from dbt_assets.core.errors import DbtAssetsError

COMMANDS = {
    "build": "building",
    "run": "building",
    "test": "building",
    "seed": "building",
    "snapshot": "building",
    "compile": "inspecting",
    "parse": "inspecting",
    "list": "inspecting",
    "debug": "inspecting",
}
"""Each command's module."""

ALIASES = {"ls": "list"}
MANY_VALUED = {
    *("-s", "--select", "-m", "--models", "--model", "--exclude", "--output-keys"),
    *("--resource-type", "--resource-types", "--exclude-resource-type", "--exclude-resource-types"),
}
CANNOT_RUN = 2  # dbt's exit code when no node is to blame


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        name = ALIASES.get(cmd_name, cmd_name)
        if name not in COMMANDS:
            return None
        found = vars(import_module(f"{__name__}.{COMMANDS[name]}")).values()
        return next(c for c in found if isinstance(c, click.Command) and c.name == name)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, _in_clicks_form(args))

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except DbtAssetsError as error:
            click.echo(f"{click.style('Error:', fg='red', bold=True)} {error}", err=True)
        except KeyboardInterrupt:
            click.echo("Cancelled.", err=True)
        raise click.exceptions.Exit(CANNOT_RUN)


def _in_clicks_form(args: list[str]) -> list[str]:
    """dbt takes options before the command too, and several values after one `--select`."""
    at = next((i for i, word in enumerate(args) if word in COMMANDS or word in ALIASES), 0)
    words: list[str] = args[at : at + 1]
    option = None
    for word in (*args[at + 1 :], *args[:at]):
        if word.startswith("-"):
            option = word
        elif option in MANY_VALUED and words[-1] != option:
            words.append(str(option))
        words.append(word)
    return words


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, "--version", "-V", prog_name="dbt-assets")
def cli() -> None:
    """Run a dbt project, by itself or as Dagster assets."""


def main() -> None:
    gc.set_threshold(100_000)  # a command is short, and most of what it makes lives to its end
    cli(sys.argv[1:], prog_name="dbt-assets", windows_expand_args=False)

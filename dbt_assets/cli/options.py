"""dbt's command-line options, and the environment variables that stand for them."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from dbt_assets.core import yaml
from dbt_assets.core.errors import ProjectError
from dbt_assets.core.time import parse_time

F = TypeVar("F", bound=Callable[..., Any])
Decorator = Callable[[F], F]


def option(*names: str, env: bool = True, **settings: Any) -> Decorator[Any]:
    variable = names[0].partition("/")[0].lstrip("-").replace("-", "_").upper()
    variables = [f"DBT_ENGINE_{variable}", f"DBT_{variable}"] if env else None
    return click.option(*names, envvar=variables, **settings)


def together(*decorators: Decorator[Any]) -> Decorator[Any]:
    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def yaml_mapping(
    context: click.Context, parameter: click.Parameter, text: str | None
) -> dict[str, Any]:
    try:
        return dict(yaml.load_mapping(text or "", parameter.opts[0]))
    except ProjectError as error:
        error.fix = f"Write it like {parameter.opts[0]} '{{name: value}}'."
        raise


_FOLDER = click.Path(file_okay=False, path_type=Path)

project_options = together(
    option("--project-dir", type=_FOLDER, help="Default: the nearest folder with dbt_project.yml."),
    option("--profiles-dir", type=_FOLDER, help="The folder of profiles.yml."),
    option("--profile", help="Another profile than the project's."),
    option("--target", "-t", help="Another target than the profile's default."),
    option("--vars", env=False, callback=yaml_mapping, help="Variables, as a YAML mapping."),
    option("--target-path", help="The folder for artifacts and compiled SQL."),
    option("--threads", type=click.IntRange(min=1), help="Default: the profile's."),
)
output_options = together(
    option("--quiet/--no-quiet", "-q", help="Show only errors and `print` calls."),
    option("--debug/--no-debug", "-d", help="Show `log` calls too."),
    option("--use-colors/--no-use-colors", default=None, help="Default: on a terminal."),
    option("--partial-parse/--no-partial-parse", default=True, help="Reuse the last parse."),
)
common_options = together(project_options, output_options)
selection_options = together(
    option(
        "--select",
        "-s",
        "--models",
        "--model",
        "-m",
        env=False,
        multiple=True,
        help="Nodes to take.",
    ),
    option("--exclude", env=False, multiple=True, help="Nodes to leave out."),
    option(
        "--indirect-selection",
        type=click.Choice(["eager", "cautious", "buildable", "empty"]),
        default="eager",
        help="Which tests come with the selected nodes.",
    ),
)
full_refresh = option("--full-refresh", "-f", is_flag=True, help="Build incremental models afresh.")
fail_fast = option("--fail-fast/--no-fail-fast", "-x", help="Stop at the first failure.")
store_failures = option(
    "--store-failures", is_flag=True, help="Keep tests' failing rows in tables."
)
empty = option("--empty/--no-empty", help="Read no rows from refs and sources.")
event_time = together(
    option(
        "--event-time-start", type=parse_time, metavar="TIME", help="The first batch to rebuild."
    ),
    option(
        "--event-time-end", type=parse_time, metavar="TIME", help="Where batches end (exclusive)."
    ),
)

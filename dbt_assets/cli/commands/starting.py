"""Starting a new project."""

import shutil
from pathlib import Path

import click

from dbt_assets import EXAMPLE
from dbt_assets.core.errors import ProjectError

_MADE_BY_RUNS = ("target", "logs", "dbt_packages", ".dagster", "*.duckdb", "*.duckdb.wal")


@click.command()
@click.argument("folder", default="shop", type=click.Path(file_okay=False, path_type=Path))
def init(folder: Path) -> None:
    """Write the example project, a small shop on DuckDB, to a new or empty folder."""
    ignore = shutil.ignore_patterns(*_MADE_BY_RUNS)
    try:
        if folder.exists() and any(not path.name.startswith(".") for path in folder.iterdir()):
            raise ProjectError(f"The folder {folder} is not empty.", fix="Name a new folder.")
        shutil.copytree(EXAMPLE, folder, ignore=ignore, dirs_exist_ok=True)
        with (folder / ".gitignore").open("a", encoding="utf-8") as file:
            file.writelines(f"\n{pattern}" for pattern in (*_MADE_BY_RUNS, ".env\n"))
    except OSError as error:
        raise ProjectError(f"Cannot write to {folder}: {error.strerror or error}.") from None
    click.echo(
        f"Wrote the example to {folder}. In that folder, run:\n"
        "  dbt-assets materialize   to build it through Dagster\n"
        "  dbt-assets dev           to open Dagster's UI"
    )

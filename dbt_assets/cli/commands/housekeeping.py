"""`deps` and `clean`, which need no profile and no database."""

from typing import Any

import click

from dbt_assets.cli import options
from dbt_assets.cli.request import Request, project_spec
from dbt_assets.core.events import Message
from dbt_assets.core.warning_rules import WarningRules
from dbt_assets.project.clean import clean as clean_project
from dbt_assets.project.project import ProjectFile


@click.command()
@click.option("--upgrade", is_flag=True, help="Take the newest versions, whatever is locked.")
@click.option("--lock", is_flag=True, help="Write package-lock.yml, and install nothing.")
@click.option("--add-package", metavar="NAME@VERSION", help="List a package first.")
@click.option("--source", type=click.Choice(["hub", "git", "local"]), help="Where that package is.")
@options.common_options
def deps(**flags: Any) -> None:
    """Install the packages that the project lists."""
    from dbt_assets.project.deps.editing import entry_for
    from dbt_assets.project.deps.install import Installer

    request = Request("deps", flags)
    project = ProjectFile(project_spec(flags))
    rules = WarningRules.of(request.options(), project.written.mapping("flags"))

    def notify(message: Message) -> None:
        if message.level == "warn":
            rules.apply(message, request.console.show)
        else:
            request.console.show(message)

    added = flags["add_package"] and entry_for(flags["add_package"], flags["source"] or "hub")
    Installer(project, notify).run(flags["upgrade"], flags["lock"], added)


@click.command()
@click.option("--clean-project-files-only", is_flag=True, hidden=True)
@options.unsupported("--no-clean-project-files-only", is_flag=True)
@options.common_options
def clean(**flags: Any) -> None:
    """Remove the folders that `clean-targets` lists."""
    request = Request("clean", flags)
    clean_project(ProjectFile(project_spec(flags)), request.console.show)

"""From a command line to the runner's values."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from dbt_assets.cli.console import Console
from dbt_assets.core.errors import ProjectError
from dbt_assets.core.options import Options
from dbt_assets.core.time import Window
from dbt_assets.core.values import plain
from dbt_assets.graph.spec import parse_selection
from dbt_assets.project.package import PROJECT_FILE
from dbt_assets.project.project import ProjectSpec
from dbt_assets.run.load import load, select
from dbt_assets.templating.invocation import Invocation


class Request:
    def __init__(self, which: str, flags: dict[str, Any]) -> None:
        self.which = which
        self.flags = flags
        self.console = Console(flags["quiet"], flags["debug"], flags["use_colors"])

    def load(self) -> Invocation:
        spec = project_spec(self.flags)
        return load(spec, self.options(), self.console.show, self.flags["partial_parse"])

    def select(self, invocation: Invocation, kinds: Collection[str]) -> set[str]:
        spec = parse_selection(self.flags["select"], self.flags["exclude"])
        return select(invocation, spec, kinds, self.flags["indirect_selection"])

    def options(self) -> Options:
        switches = ("full_refresh", "fail_fast", "store_failures", "empty")
        return Options(
            which=self.which,
            threads=self.flags["threads"],
            event_time=self._event_time(),
            args=plain({name: value for name, value in self.flags.items() if value is not None}),
            **{name: self.flags.get(name, False) for name in switches},
        )

    def _event_time(self) -> Window | None:
        start, end = self.flags.get("event_time_start"), self.flags.get("event_time_end")
        if start is None and end is None:
            return None
        if start is None or end is None or start >= end:
            fix = "Give both, with the start before the end."
            raise ProjectError("--event-time-start and --event-time-end span no time.", fix=fix)
        return Window(start, end)


def project_spec(flags: dict[str, Any]) -> ProjectSpec:
    here = Path.cwd()
    nearest = next(
        (folder for folder in (here, *here.parents) if (folder / PROJECT_FILE).is_file()), here
    )
    settings = {
        name: flags[name] for name in ("profiles_dir", "profile", "target", "vars", "target_path")
    }
    return ProjectSpec(project_dir=flags["project_dir"] or nearest, **settings)

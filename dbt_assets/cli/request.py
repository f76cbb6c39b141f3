"""From a command line to the runner's values."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
import msgspec
from click.core import ParameterSource

from dbt_assets.cli.console import Console
from dbt_assets.cli.exits import produced
from dbt_assets.cli.log import LogFile
from dbt_assets.core.errors import DbtAssetsError, ProjectError
from dbt_assets.core.events import Result
from dbt_assets.core.options import EXTRA_FLAGS, Options
from dbt_assets.core.time import Window
from dbt_assets.core.values import plain
from dbt_assets.graph.named import read_selectors, selector_named
from dbt_assets.graph.spec import Spec, parse_selection
from dbt_assets.project.package import PROJECT_FILE
from dbt_assets.project.project import ProjectFile, ProjectSpec
from dbt_assets.run.artifacts.manifest_json import write_manifest
from dbt_assets.run.load import load, selecting
from dbt_assets.templating.invocation import Invocation

PROJECT_FLAGS = (
    *EXTRA_FLAGS,
    *("debug", "fail_fast", "indirect_selection", "partial_parse", "use_colors", "write_json"),
    *("log_format", "log_format_file", "log_level", "log_level_file"),
)
"""The options whose default `flags:` in dbt_project.yml can set."""
_STATES = ("state", "defer_state")


class Request:
    """One command's options, with their defaults filled in, and its console."""

    def __init__(self, which: str, flags: dict[str, Any]) -> None:
        self.which = which
        self.flags = flags
        self.results: list[Result] = []  # their compiled SQL goes into manifest.json
        self._context = click.get_current_context()
        self.root = project_spec(flags).project_dir
        file = None
        with suppress(DbtAssetsError):  # the command reports it, through the console made here
            file = ProjectFile(project_spec(flags))
        if file:
            self._take_defaults(file)
        self.console = self._context.meta["console"] = self._console(file)

    def was_typed(self, name: str) -> bool:
        return self._context.get_parameter_source(name) is ParameterSource.COMMANDLINE

    def load(self) -> Invocation:
        flags = self.flags
        spec, reuse_cache, may_fork = (
            project_spec(flags),
            flags["partial_parse"],
            produced().owns_process,
        )
        invocation = load(spec, self.options(), self.console.show, reuse_cache, may_fork)
        self.console.invocation_id = invocation.id
        produced().invocation = invocation
        states = {folder.resolve() for folder in map(self.state_folder, _STATES) if folder}
        if flags["write_json"] and invocation.project.target_path.resolve() in states:
            text = "The state is in the target folder, so this command will replace it."
            invocation.warn(text, "WarnStateTargetEqual")
        # At the end, so that `--state target` has read the last one.
        self._context.call_on_close(lambda: write_manifest(invocation, self.results))
        return invocation

    def select(self, invocation: Invocation, kinds: Collection[str]) -> set[str]:
        spec, indirect = self._selection(invocation), self.flags["indirect_selection"]
        selected, nodes = selecting(invocation, indirect)(spec), invocation.manifest.nodes
        return {unique_id for unique_id in selected if nodes[unique_id].kind in kinds}

    def kinds(self, usual: Collection[str], possible: Collection[str] = ()) -> set[str]:
        """The kinds of node that --resource-type and --exclude-resource-type leave."""
        groups, wanted = {"default": usual, "all": possible or usual}, set()
        for kind in self.flags.get("resource_types") or ["default"]:
            wanted |= {*groups.get(kind, [kind])} & {*groups["all"]}
        excluded = self.flags.get("exclude_resource_types", ())
        return wanted.difference(*(groups.get(kind, [kind]) for kind in excluded))

    def options(self) -> Options:
        flags = self.flags
        names = ("full_refresh", "fail_fast", "store_failures", "empty", *EXTRA_FLAGS)
        switches: dict[str, Any] = {name: bool(flags.get(name)) for name in names}
        given = {name: value for name, value in flags.items() if value is not None}
        for name in {"profiles_dir", "project_dir"} & given.keys():
            given[name] = given[name].resolve()
        if "sample" in given:
            given["sample"] = msgspec.to_builtins(given["sample"])
        if flags.get("empty") and flags.get("sample"):
            raise ProjectError("--empty and --sample cannot go together.", fix="Choose one.")
        return Options(
            which=self.which,
            threads=1 if flags["single_threaded"] else flags["threads"],
            sample=flags.get("sample"),
            event_time=self._event_time(),
            state=self.state_folder("state"),
            defer_to=self.earlier_environment("--defer") if flags["defer"] else None,
            favor_state=flags["favor_state"],
            failure_rows=flags.get("failing_rows", 0) if self.console.format != "json" else 0,
            warnings_have_rows=False,
            write_json=flags["write_json"],
            log_sql=self.console.level == "debug",
            warn_error=flags["warn_error"],
            warn_error_options=flags["warn_error_options"] or None,
            args=plain(given),
            **switches,
        )

    def state_folder(self, name: str) -> Path | None:
        return self.root / self.flags[name] if self.flags[name] else None

    def earlier_environment(self, needed_by: str) -> Path:
        if folder := self.state_folder("defer_state") or self.state_folder("state"):
            return folder
        fix = "Pass --state the folder that holds the other environment's manifest.json."
        raise ProjectError(f"{needed_by} needs a state.", fix=fix)

    def _selection(self, invocation: Invocation) -> Spec:
        included, excluded, name = (self.flags[key] for key in ("select", "exclude", "selector"))
        named = read_selectors(invocation.project)
        if name:
            if included or excluded:
                text = f"--selector overrules --select and --exclude. Add selector:{name} to those."
                invocation.warn(text, "SelectExcludeIgnoredWithSelectorWarning")
            return selector_named(named, name).spec
        default = next((selector for selector in named.values() if selector.is_default), None)
        return (
            default.spec
            if default and not (included or excluded)
            else parse_selection(included, excluded)
        )

    def _event_time(self) -> Window | None:
        start, end = self.flags.get("event_time_start"), self.flags.get("event_time_end")
        if start is None and end is None:
            return None
        if start is None or end is None or start >= end:
            fix = "Give both, with the start before the end."
            raise ProjectError("--event-time-start and --event-time-end span no time.", fix=fix)
        return Window(start, end)

    def _take_defaults(self, file: ProjectFile) -> None:
        """Fill in untyped options from the environment, then .env, then the project's `flags`."""
        written = file.written.mapping("flags")
        for option in self._context.command.params:
            name = str(option.name)
            if (
                not option.expose_value
                or self._context.get_parameter_source(name) is not ParameterSource.DEFAULT
            ):
                continue
            try:
                value = option.value_from_envvar(self._context)
                if value is None and name in PROJECT_FLAGS and written.get(name) is not None:
                    value = file.flag(name)
                if value is not None:
                    self.flags[name] = option.process_value(self._context, value)
            except click.BadParameter as error:
                raise ProjectError(f"`{name}`: {error.message}", written.where(name)) from None

    def _console(self, file: ProjectFile | None) -> Console:
        flags, log = self.flags, None
        if file and flags["log_level_file"] != "none" and self.which != "clean":
            folder = flags["log_path"] or file.root / file.setting("log-path", "logs")
            format = flags["log_format_file"] or flags["log_format"].replace("default", "debug")
            log = LogFile(folder, flags["log_level_file"], format, flags["log_file_max_bytes"])
            self._context.find_root().call_on_close(log.close)
        level = "error" if flags["quiet"] else "debug" if flags["debug"] else flags["log_level"]
        return Console(level, flags["log_format"], flags["use_colors"], flags["print"], log)


def project_spec(flags: dict[str, Any]) -> ProjectSpec:
    here = Path.cwd()
    nearest = next((at for at in (here, *here.parents) if (at / PROJECT_FILE).is_file()), here)
    names = ("profiles_dir", "profile", "target", "vars", "target_path", "version_check")
    settings = {name: flags[name] for name in names}
    return ProjectSpec(project_dir=flags["project_dir"] or nearest, **settings)

"""The root project with its packages, target and variables."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from dbt_assets.core import DBT_VERSION, secrets
from dbt_assets.core.errors import ProjectError
from dbt_assets.core.yaml import YamlMap, read_mapping
from dbt_assets.jinja.functions import FUNCTIONS, REQUIRED, missing_var
from dbt_assets.jinja.settings import render_value
from dbt_assets.project.deps.listing import check_installed
from dbt_assets.project.package import PROJECT_FILE, Package, read_project_file
from dbt_assets.project.profile import Target, find_profiles, load_target
from dbt_assets.project.versions import VersionRange


class ProjectSpec(Struct, frozen=True, kw_only=True):
    """Which project to load, and how."""

    project_dir: Path
    profiles_dir: Path | None = None
    profile: str | None = None
    target: str | None = None
    vars: dict[str, Any] = {}
    target_path: str | None = None
    version_check: bool = True  # the project's flag can turn it off too


class ProjectFile:
    """The root's dbt_project.yml as written. It names the target, which rendering it needs."""

    def __init__(self, spec: ProjectSpec) -> None:
        self.spec = spec
        self.root = spec.project_dir.resolve()
        self.written = read_project_file(self.root)
        _load_dotenv(self.root / ".env")
        vars_file = self.root / "vars.yml"
        self.file_vars: dict[str, Any] = (
            read_mapping(vars_file, vars_file.name).mapping("vars") if vars_file.is_file() else {}
        )
        secrets.remember_environment()
        secrets.remember_within([self.file_vars, spec.vars, self.written.get("vars")], read=True)
        self.names = FUNCTIONS | {"var": _var_function(self.file_vars | spec.vars)}

    def setting(self, key: str, default: str = "") -> str:
        """A top-level setting that does not depend on the target."""
        text = str(self.written.get(key) or default)
        return str(render_value(text, self.names, self.written.where(key)))

    def flag(self, name: str) -> Any:
        flags = self.written.mapping("flags")
        value = flags.get(name)
        return (
            render_value(value, self.names, flags.where(name)) if isinstance(value, str) else value
        )

    def target(self) -> Target:
        if not (profile := self.spec.profile or self.setting("profile")):
            fix = "Add `profile:` with a name from profiles.yml."
            raise ProjectError("The project names no profile.", self.written.where(), fix)
        profiles = find_profiles(self.root, self.spec.profiles_dir)
        return load_target(profiles, profile, self.spec.target, self.root, self.names)

    @property
    def checks_versions(self) -> bool:
        return self.spec.version_check and self.flag("version_check") is not False

    @property
    def packages_path(self) -> Path:
        return self.root / self.setting("packages-install-path", "dbt_packages")

    @property
    def target_path(self) -> Path:
        return self.root / (self.spec.target_path or self.setting("target-path", "target"))


class Project:
    """The root package and the installed ones, rendered for one target."""

    def __init__(self, file: ProjectFile, target: dict[str, Any]) -> None:
        self.spec = file.spec
        self.target = target  # as templates see it
        self.target_path = file.target_path
        self.cache_path = self.target_path / "dbt-assets"
        self.code_path = self.cache_path / "jinja"  # compiled templates
        self.names = names = file.names | {"target": target}  # for Jinja in the YAML files
        self.root = Package(file.root, "", file.written, names)
        self.name = self.root.name
        secrets.allow_as_name(self.name)
        self.packages = {self.name: self.root}
        for path in sorted(file.packages_path.glob(f"*/{PROJECT_FILE}")):
            shown_as = f"{file.packages_path.name}/{path.parent.name}/"
            written = read_project_file(path.parent, shown_as)
            self._add(Package(path.parent, shown_as, written, names))
        check_installed(file.root, self.packages.keys() - {self.name})
        for package in self.packages.values() if file.checks_versions else ():
            _check_dbt_version(package)
        self.flags: YamlMap = self.root.settings.mapping("flags")
        for package in self.packages.values():
            package.allows_jinja_suffixes = bool(self.flags.get("allow_jinja_file_extensions"))
        self._root_vars = file.file_vars | self.root.settings.mapping("vars")
        self._vars: dict[str, dict[str, Any]] = {}

    def with_vars(self, variables: Mapping[str, Any]) -> "Project":
        spec = replace(self.spec, vars={**self.spec.vars, **variables})
        return Project(ProjectFile(spec), self.target)

    def _add(self, package: Package) -> None:
        if other := self.packages.get(package.name):
            cause = f"The name '{package.name}' is also used by {other.shown_as}{PROJECT_FILE}."
            fix = "Remove one of them, then run `dbt-assets deps`."
            raise ProjectError(cause, package.settings.where("name"), fix)
        self.packages[package.name] = package

    def vars_for(self, package: str) -> dict[str, Any]:
        """The variables that a package's nodes see. Later layers win."""
        if package not in self._vars:
            own = self.packages[package].settings.mapping("vars") if package != self.name else {}
            found: dict[str, Any] = {}
            for layer in (own, self._root_vars):
                scoped = layer.get(package)
                found |= layer | (scoped if isinstance(scoped, dict) else {})
            self._vars[package] = found | self.spec.vars
        return self._vars[package]

    def dispatch_order(self, namespace: str) -> list[str] | None:
        for entry in self.root.settings.entries("dispatch", named_by="macro_namespace"):
            if entry["macro_namespace"] == namespace:
                return [str(name) for name in entry.sequence("search_order")]
        return None


def _check_dbt_version(package: Package) -> None:
    where = package.settings.where("require-dbt-version")
    wanted = VersionRange(package.settings.get("require-dbt-version"), where)
    if not wanted.fits_our_dbt:
        cause = f"{package.name} requires dbt {wanted}, and dbt-assets follows {DBT_VERSION}."
        raise ProjectError(cause, where, "Widen the range, or pass --no-version-check.")


def _var_function(values: dict[str, Any]) -> Callable[..., Any]:
    def var(name: str, default: Any = REQUIRED) -> Any:
        if name not in values and default is REQUIRED:
            error = missing_var(name)
            error.fix = f"Here only --vars and vars.yml count. Or write var('{name}', default)."
            raise error
        return values.get(name, default)

    return var


def _load_dotenv(path: Path) -> None:
    if path.is_file():
        from dotenv import load_dotenv

        load_dotenv(path, encoding="utf-8-sig")

"""`context`, `builtins` and each package's macros: mappings that make their values on demand."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Protocol

from jinja2.utils import missing

from dbt_assets.core.errors import TemplateError, did_you_mean
from dbt_assets.core.node import Macro, Node
from dbt_assets.jinja.environment import Namespace
from dbt_assets.templating.invocation import UnparsedInvocation
from dbt_assets.templating.macros import CORE


class Scope(Protocol):
    """What these mappings use of `scope.Scope`."""

    invocation: UnparsedInvocation
    node: Node
    bound: dict[str, Any]
    called: dict[str, Callable[..., Any]]

    def get(self, name: str, default: Any = None, /) -> Any: ...
    def macro(self, macro: Macro) -> Callable[..., Any]: ...
    def member(self, name: str) -> Any: ...
    def has_member(self, name: str) -> bool: ...
    def member_names(self) -> list[str]: ...


class PackageMacros(Namespace):
    def __init__(self, scope: Scope, package: str) -> None:
        self._scope = scope
        self._package = package
        self._macros = scope.invocation.macros
        self._macros_found: dict[str, Callable[..., Any]] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(self._macros.packages.get(self._package, ()))

    def _find(self, name: str) -> Any:
        if name not in self._macros_found:
            if (macro := self._macros.find(self._package, name)) is None:
                return missing
            if macro.unique_id not in self._scope.called:  # from then on it needs no wrapper
                return self._scope.macro(macro)
            self._macros_found[name] = self._scope.macro(macro)
        return self._macros_found[name]

    def _lacks(self, name: str) -> TemplateError:
        if name in self._macros.packages[CORE]:
            fix: str | None = f"Use {CORE}.{name}."  # such as those that dbt-utils 1.0 moved there
        else:
            fix = did_you_mean(
                name, self, "Check the package's version, and run `dbt-assets deps`."
            )
        return TemplateError(f"There is no macro '{self._package}.{name}'.", fix=fix)


class Builtins(Namespace):
    """What names mean before a project's macros replace them."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def __iter__(self) -> Iterator[str]:
        return iter(self._scope.member_names())

    def _find(self, name: str) -> Any:
        return self._scope.member(name) if self._scope.has_member(name) else missing


class Context(Namespace):
    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def __iter__(self) -> Iterator[str]:
        scope, macros = self._scope, self._scope.invocation.macros
        visible = macros.visible(scope.node.package)
        return iter(
            dict.fromkeys([*scope.member_names(), *visible, *macros.packages, *scope.bound])
        )

    def _find(self, name: str) -> Any:
        return self._scope.get(name, missing)

    def update(self, values: Mapping[str, Any]) -> None:
        self._scope.bound.update(values)

"""The sandbox, in the three flavours that dbt renders with."""

import os
import threading
from abc import abstractmethod
from collections.abc import Mapping
from functools import cache
from importlib.util import cache_from_source
from pathlib import Path
from types import FunctionType, MethodDescriptorType, MethodType
from typing import Any, Literal, Protocol

import jinja2
from jinja2.nativetypes import NativeCodeGenerator
from jinja2.parser import Parser
from jinja2.utils import missing

from dbt_assets.core.errors import TemplateError
from dbt_assets.jinja.code_cache import CodeCache
from dbt_assets.jinja.conversions import CONVERSIONS, converted
from dbt_assets.jinja.limits import CALL_STEPS, LimitedContext, LimitedSandbox
from dbt_assets.jinja.short_cuts import ShortCutGenerator

Mode = Literal["text", "native", "lenient"]
"""`native` keeps the type of a lone expression. `lenient` is text, and tolerates unknown names."""


class Names(Protocol):
    """What a template can see. It is asked name by name, so it can make values on demand."""

    def get(self, name: str, default: Any, /) -> Any: ...


class Namespace(Mapping[str, Any]):
    """A mapping whose values are made on demand. Templates cannot reach names with a `_` first."""

    _macros_found: Mapping[str, Any] = {}  # those that `_find` will always give

    @abstractmethod
    def _find(self, name: str) -> Any:
        """The value, or `missing`."""

    def _lacks(self, name: str) -> TemplateError:
        return TemplateError(f"'{name}' is not defined.", fix="Check the spelling.")

    def __getitem__(self, name: str) -> Any:
        if not isinstance(name, str) or (value := self._find(name)) is missing:
            raise KeyError(name)
        return value

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return True


_DICT_ATTRIBUTES = frozenset(dir(dict))
_SAFE_METHODS = frozenset(
    (kind, name)
    for kind in (dict, list, str)
    for name in dir(kind)
    if not name.startswith(("_", "format"))  # a format string can reach attributes
)
_HARMLESS = frozenset((str, int, bool, float, list, dict, type(None), MethodType))
_allowed: set[tuple[type, str]] = set()  # attributes that the sandbox has passed once
_approved_methods: set[tuple[type, str]] = set()  # of a class, so the same for all its objects


class _Sandbox(LimitedSandbox):
    """Jinja's sandbox, with short cuts for what large packages do millions of times."""

    code_generator_class = ShortCutGenerator

    def getattr(self, obj: Any, attribute: str) -> Any:
        kind = type(obj)
        if kind is dict and attribute not in _DICT_ATTRIBUTES:
            return obj[attribute] if attribute in obj else self.undefined(obj=obj, name=attribute)
        if (kind, attribute) in _SAFE_METHODS:
            return getattr(obj, attribute)
        if Namespace in kind.__mro__:
            if (value := obj._find(attribute)) is not missing:
                return value
            if not hasattr(obj, attribute):
                error: Any = lambda message: obj._lacks(attribute)  # noqa: E731
                return self.undefined(name=attribute, exc=error)
        if (kind, attribute) in _allowed and type(
            value := getattr(obj, attribute, ...)
        ) in _HARMLESS:
            return value
        return super().getattr(obj, attribute)

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        is_safe = super().is_safe_attribute(obj, attr, value)
        if is_safe and not attr.startswith("format"):
            _allowed.add((type(obj), attr))
        return is_safe


class _NativeGenerator(ShortCutGenerator, NativeCodeGenerator):
    pass


class _LazyContext(LimitedContext):
    """Asks for each name by itself, where Jinja's own context wants them all in a dict."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._made: Mapping[str, Any] = getattr(self.parent, "bound", {})  # by a scope, so far

    def approved_method(self, obj: Any, name: str) -> Any:
        """`approved` of an attribute, in one step if it is a known method or a package's macro."""
        kind, budget = type(obj), self.budget
        if budget.left >= CALL_STEPS:
            if (kind, name) in _approved_methods:
                budget.left -= CALL_STEPS
                return getattr(obj, name)
            if Namespace in kind.__mro__ and name in obj._macros_found:
                budget.left -= CALL_STEPS
                return obj._macros_found[name]
        found = self.environment.getattr(obj, name)
        approved = self.approved(found)
        is_of_class = type(getattr(kind, name, None)) in (FunctionType, MethodDescriptorType)
        is_method = is_of_class and getattr(found, "__self__", None) is obj
        if approved is found and is_method and Namespace not in kind.__mro__:
            _approved_methods.add((kind, name))
        return approved

    def derived(self, locals: dict[str, Any] | None = None) -> "_LazyContext":
        """The context of a `scoped` block. Jinja's own way would copy every name."""
        context = _LazyContext(self.environment, self.parent, self.name, {})
        context.vars = self.vars | {k: v for k, v in (locals or {}).items() if v is not missing}
        context.blocks, context.budget, context.eval_ctx = self.blocks, self.budget, self.eval_ctx
        return context

    def resolve(self, key: str) -> Any:
        if key in self._made and key not in self.vars:
            return self._made[key]
        value = self.resolve_or_missing(key)
        return _undefined(self.environment, key) if value is missing else value

    def resolve_or_missing(self, key: str) -> Any:
        if key in self.vars:
            return self.vars[key]
        value = self.parent.get(key, missing)
        return self.environment.globals.get(key, missing) if value is missing else value


@cache
def _undefined(sandbox: jinja2.Environment, name: str) -> jinja2.Undefined:
    return sandbox.undefined(name=name)


class _CallableUndefined(jinja2.ChainableUndefined):
    """An undefined name that can be called: a model with a missing macro may never run."""

    def __call__(self, *args: Any, **kwargs: Any) -> "_CallableUndefined":  # type: ignore[override]
        return self


@cache
def environment(mode: Mode) -> jinja2.Environment:
    sandbox = _Sandbox(
        extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"],
        undefined=_CallableUndefined if mode == "lenient" else jinja2.Undefined,
        optimized=False,
    )
    sandbox.context_class = _LazyContext
    sandbox.filters["is_list"] = lambda value: isinstance(value, list)
    if mode == "native":
        sandbox.code_generator_class = _NativeGenerator
        sandbox.filters |= CONVERSIONS
        sandbox.finalize = converted
    else:
        sandbox.filters |= dict.fromkeys(CONVERSIONS, lambda value: value)
    return sandbox


_code_cache: CodeCache | None = None
_compiling = threading.Lock()


def keep_compiled_code_in(folder: Path) -> None:
    global _code_cache
    _code_cache = CodeCache(folder)


@cache
def compiled(
    source: str, mode: Mode, parser: type[Parser] = Parser, is_built_in: bool = False
) -> jinja2.Template:
    with _compiling:  # threads tend to want the same macro at the same moment
        return _compiled(source, mode, parser, is_built_in)  # type: ignore[arg-type]


@cache
def _compiled(source: str, mode: Mode, parser: type[Parser], is_built_in: bool) -> jinja2.Template:
    sandbox, key = environment(mode), f"{mode == 'native'} {parser.__name__} {source}"
    kept = (is_built_in and _built_in_code()) or _code_cache
    if not (code := kept and kept.get(key)):
        code = sandbox.compile(parser(sandbox, source).parse())
        if kept:
            kept.add(key, code)
    return jinja2.Template.from_code(sandbox, code, {})


@cache
def _built_in_code() -> CodeCache | None:
    """Our own macros' code is kept with our bytecode if it can be, so a new checkout has it."""
    folder = Path(cache_from_source(__file__)).parent
    return CodeCache(folder) if os.access(folder, os.W_OK) else None

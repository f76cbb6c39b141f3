"""The part of dbt's Jinja context that is the same everywhere."""

import datetime
import itertools
import json
import os
import re
from collections.abc import Iterable
from functools import cached_property
from types import ModuleType, SimpleNamespace
from typing import Any, NoReturn

import yaml

from dbt_assets.core import DBT_VERSION, secrets
from dbt_assets.core.errors import ProjectError, TemplateError
from dbt_assets.core.values import md5_hex, plain
from dbt_assets.core.yaml import load
from dbt_assets.jinja.limits import bounded
from dbt_assets.jinja.render import Return

REQUIRED: Any = object()
"""Says that no `default` was given. None cannot, since users may give that."""


def secret_env_var(var: str, default: Any = REQUIRED) -> Any:
    """`env_var` for the files that may read secrets: profiles.yml and packages.yml."""
    if var not in os.environ:
        if default is REQUIRED:
            fix = f"Set it, or give a default: env_var('{var}', 'value')."
            raise TemplateError(f"The environment variable {var} is not set.", fix=fix)
        return default
    secrets.remember_within(os.environ[var], var)
    return os.environ[var]


def env_var(var: str, default: Any = REQUIRED) -> Any:
    if var.upper().startswith(secrets.SECRET_PREFIX):
        fix = "Read secrets only in profiles.yml and packages.yml."
        raise TemplateError(f"{var} is a secret, and would be stored in plain text.", fix=fix)
    value = secret_env_var(var, default)
    secrets.remember_within(os.environ.get(var), var, read=True)
    return value


def missing_var(name: str) -> TemplateError:
    fix = f"Add it under `vars:` in dbt_project.yml, pass --vars, or write var('{name}', default)."
    return TemplateError(f"The variable '{name}' is not defined.", fix=fix)


def _return(data: Any) -> NoReturn:
    raise Return(data)


def _fromjson(string: str, default: Any = None) -> Any:
    try:
        return json.loads(string)
    except ValueError:
        return default


def _tojson(value: Any, default: Any = None, sort_keys: bool = False) -> Any:
    try:
        return json.dumps(value, sort_keys=sort_keys)
    except ValueError:
        return default


def _fromyaml(value: str, default: Any = None) -> Any:
    try:
        return load(value, "fromyaml", is_typed_by_hand=False)
    except (AttributeError, TypeError, ProjectError):
        return default


class _Dumper(yaml.SafeDumper):
    pass


_Dumper.add_multi_representer(dict, _Dumper.represent_dict)


def _toyaml(value: Any, default: Any = None, sort_keys: bool = False) -> Any:
    try:
        return yaml.dump(value, Dumper=_Dumper, sort_keys=sort_keys)
    except (ValueError, yaml.YAMLError):
        return default


def _set(value: Iterable[Any], default: Any = None) -> Any:
    try:
        return set(value)
    except TypeError:
        return default


def _zip(*args: Iterable[Any], default: Any = None) -> Any:
    try:
        return zip(*args, strict=False)
    except TypeError:
        return default


def _diff_of_two_dicts(dict_a: dict[str, list[str]], dict_b: dict[str, list[str]]) -> Any:
    """What `dict_a` lists and `dict_b` does not, whatever the letter case."""
    known = {(key.casefold(), item.casefold()) for key in dict_b for item in dict_b[key]}
    extra = {
        key: [item for item in items if (key.casefold(), item.casefold()) not in known]
        for key, items in plain(dict_a).items()
    }
    return {key: items for key, items in extra.items() if items}


def _members(module: ModuleType, names: Iterable[str]) -> SimpleNamespace:
    """A module itself would lead a template to every module that it imports."""
    return SimpleNamespace(**{name: getattr(module, name) for name in names})


_LONG_ITERATORS = (
    *("count", "cycle", "repeat", "product", "permutations"),
    *("combinations", "combinations_with_replacement"),
)


class _Modules:
    datetime = _members(datetime, ("date", "datetime", "time", "timedelta", "tzinfo", "timezone"))
    re = _members(re, re.__all__)
    itertools = SimpleNamespace(
        **{
            name: bounded(member) if name in _LONG_ITERATORS else member
            for name, member in vars(itertools).items()
            if name[0] != "_"
        }
    )

    @cached_property
    def pytz(self) -> SimpleNamespace:
        import pytz

        return _members(pytz, pytz.__all__)


FUNCTIONS: dict[str, Any] = {
    "dbt_version": DBT_VERSION,
    "diff_of_two_dicts": _diff_of_two_dicts,
    "env_var": env_var,
    "fromjson": _fromjson,
    "fromyaml": _fromyaml,
    "local_md5": lambda value: md5_hex(value),
    "modules": _Modules(),
    "return": _return,
    "set": _set,
    "set_strict": set,
    "tojson": _tojson,
    "toyaml": _toyaml,
    "zip": _zip,
    "zip_strict": zip,
}

"""Reading a profile's target into an engine's typed settings."""

import re
from collections.abc import Mapping
from typing import Any, ClassVar, TypeVar

import msgspec

from dbt_assets.core.errors import ProjectError, did_you_mean
from dbt_assets.project.profile import Target


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    ALIASES: ClassVar[Mapping[str, str]] = {}
    LACKING: ClassVar[tuple[str, ...]] = ()  # keys of dbt's adapter that we refuse

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"  # secrets are among the fields


S = TypeVar("S", bound=Settings)


def read_settings(target: Target, shape: type[S]) -> S:
    written = target.settings
    types = {field.name: field.type for field in msgspec.structs.fields(shape)}
    values: dict[str, Any] = {}
    for key, value in written.items():
        name = shape.ALIASES.get(key, key)
        if name in types and value is not None:
            is_text = types[name] in (str, str | None) and isinstance(value, (int, float))
            values[name] = str(value) if is_text else value
        elif name in shape.LACKING and value:
            cause = f"The {target.type} setting `{key}` is not supported."
            raise ProjectError(cause, written.where(key), "Remove it from this target.")
    # Like dbt, pass over unknown keys, unless one looks like a misspelling of a key that is unset.
    unset = {"threads", *types} - {*values, *written}
    for key in written.keys() - {"type", "threads", *types, *shape.ALIASES, *shape.LACKING}:
        if fix := did_you_mean(str(key), unset):
            cause = f"There is no {target.type} setting `{key}`."
            raise ProjectError(cause, written.where(key), fix)
    try:
        return msgspec.convert(values, shape, strict=False)
    except msgspec.ValidationError as error:
        at_fault = re.search(r"\$\.(\w+)", str(error))
        cause = f"The target '{target.name}' is not valid: {str(error).replace('$.', '')}."
        raise ProjectError(cause, written.where(at_fault and at_fault[1])) from None

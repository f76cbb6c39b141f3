"""`as_bool` and its kin, which convert a YAML value only once the whole expression is done.

A filter binds tightly, so in the common `{{ target.name == 'prod' | as_bool }}` it gets just
'prod', which must still be text when it is compared.
"""

from ast import literal_eval
from typing import Any

from dbt_assets.core.errors import TemplateError


class _Native(str):
    def value(self) -> Any:
        try:
            return literal_eval(self.strip())
        except (ValueError, SyntaxError):
            return str(self)


class _Bool(_Native):
    def value(self) -> bool:
        if (word := self.strip().lower()) not in ("true", "false"):
            raise TemplateError(f"`as_bool` got '{self}'.", fix="Give it true or false.")
        return word == "true"


class _Number(_Native):
    def value(self) -> Any:
        if type(number := super().value()) not in (int, float):
            raise TemplateError(f"`as_number` got '{self}'.", fix="Give it a number.")
        return number


CONVERSIONS = {"as_text": str, "as_native": _Native, "as_bool": _Bool, "as_number": _Number}


def converted(output: Any) -> Any:
    return output.value() if isinstance(output, _Native) else output

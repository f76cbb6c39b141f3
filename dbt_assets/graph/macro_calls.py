"""Which macros a piece of Jinja may call, read from its text: parsing skips some branches."""

import re
from collections.abc import Iterable, Mapping

from dbt_assets.core.node import Macro

DISPATCH = "adapter.dispatch"
_TAG = re.compile(r"\{(\{.*?\}\}|%.*?%\})", re.DOTALL)
_COMMENT_OR_TAG = re.compile(r"\{(?:#.*?#\}|(\{.*?\}\}|%.*?%\}))", re.DOTALL)
# Read backwards, a call starts with its bracket, which is found many times faster than a name.
_CALL_BACKWARDS = re.compile(r"\(\s*([\w.]*\w)(\.|\s*\||)")
_FIRST_ARGUMENT = re.compile(r"""\s*(?:macro_name\s*=\s*)?['"](\w+)""")


def calls_in(text: str, in_comments: bool = False) -> list[tuple[str, str, str]]:
    """Each call: the `|` or `.` of a filter or method, the dotted name, and what it dispatches."""
    code = " ".join((_TAG if in_comments else _COMMENT_OR_TAG).findall(text))
    calls = []
    for call in _CALL_BACKWARDS.finditer(code[::-1]):
        name = call[1][::-1]
        argument = name == DISPATCH and _FIRST_ARGUMENT.match(code, len(code) - call.start())
        calls.append((call[2][-1:], name, argument[1] if argument else ""))
    return calls[::-1]


class MacroCalls:
    def __init__(
        self, packages: Mapping[str, Mapping[str, Macro]], root: str, prefixes: Iterable[str]
    ) -> None:
        self._packages = packages
        self._root = root
        self._prefixes = tuple(prefixes)

    def in_text(self, text: str, package: str) -> list[str]:
        found: list[Macro | None] = []
        for not_a_macro, dotted, argument in calls_in(text):
            namespace, _, name = dotted.rpartition(".")
            if not_a_macro:  # a filter, or a method
                continue
            if dotted == DISPATCH:
                found += [self._variant(macros, argument) for macros in self._packages.values()]
            elif namespace:
                found.append(self._packages.get(namespace, {}).get(name))
            else:
                tables = (self._packages[owner] for owner in (package, self._root, "dbt"))
                found.append(next((table[name] for table in tables if name in table), None))
        return list(dict.fromkeys(macro.unique_id for macro in found if macro))

    def of_macro(self, macro: Macro) -> list[str]:
        called = self.in_text(macro.source, macro.package)
        return [unique_id for unique_id in called if unique_id != macro.unique_id]

    def _variant(self, macros: Mapping[str, Macro], name: str) -> Macro | None:
        variants = (macros.get(f"{prefix}__{name}") for prefix in self._prefixes)
        return next(filter(None, variants), None)

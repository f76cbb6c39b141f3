"""The grammar of `--select` and `--exclude`."""

import re
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from dbt_assets.core.errors import ProjectError

Indirect = Literal["eager", "cautious", "buildable", "empty"]
UNLIMITED = 1_000_000

_CRITERION = re.compile(
    r"(?P<at>@)?(?P<up>\d*\+)?(?:(?P<method>[\w.]+):)?(?P<value>.*?)(?P<down>\+\d*)?"
)


class Criterion(Struct, frozen=True):
    method: str
    value: str
    parents: int = 0  # how many generations to add
    children: int = 0
    childrens_parents: bool = False
    indirect: Indirect | None = None  # None: the invocation's

    def __str__(self) -> str:
        return self.value if self.method == "fqn" else f"{self.method}:{self.value}"

    @property
    def walks(self) -> bool:
        return bool(self.parents or self.children or self.childrens_parents)


class Combination(Struct, frozen=True):
    operator: Literal["union", "intersection", "difference"]
    parts: tuple["Spec", ...]


Spec = Criterion | Combination
EVERYTHING = Criterion("fqn", "*")


def parse_selection(select: Sequence[str] = (), exclude: Sequence[str] = ()) -> Spec:
    included = _union(select) if select else EVERYTHING
    return Combination("difference", (included, _union(exclude))) if exclude else included


def parse_criterion(text: str) -> Criterion:
    match = _CRITERION.fullmatch(text)
    if not match or not match["value"] or (match["at"] and (match["up"] or match["down"])):
        fix = "Write a name or method:value, with @ or + around it, such as +orders or tag:daily."
        raise ProjectError(f"Cannot read the selector '{text}'.", fix=fix)
    method, value = match["method"] or _implied_method(match["value"]), match["value"]
    return Criterion(method, value, _depth(match["up"]), _depth(match["down"]), bool(match["at"]))


def _union(texts: Sequence[str]) -> Spec:
    words = [word.split(",") for text in texts for word in text.split()]
    parts = [tuple(map(parse_criterion, word)) for word in words]
    return Combination("union", tuple(Combination("intersection", part) for part in parts))


def _depth(operator: str | None) -> int:
    return int(operator.strip("+") or UNLIMITED) if operator else 0


def _implied_method(value: str) -> str:
    if "/" in value or "\\" in value:
        return "path"
    return "file" if value.lower().endswith((".sql", ".py", ".csv")) else "fqn"

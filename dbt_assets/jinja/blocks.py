"""Finding the top-level blocks of a file (macros, tests, snapshots, docs) without parsing it."""

import re
from collections.abc import Collection, Iterator
from functools import cache

from msgspec import Struct

from dbt_assets.core.errors import Location, TemplateError

ENTRY_POINT = "dbt_macro"
MACRO_BLOCKS = ("macro", "test", "data_test", "materialization")

_STRING = r"""'[^'\\]*(?:\\.[^'\\]*)*'|"[^"\\]*(?:\\.[^"\\]*)*\""""


def _up_to(sign: str) -> str:
    """A pattern for the inside of a tag that ends with this sign and a brace."""
    plain = rf"""[^'"{sign}\\]*"""
    return rf"{plain}(?:(?:{_STRING}|\\.|{sign}(?!\}})){plain})*"


_TAG = re.compile(
    r"\{(?:#.*?(?:#\}|\Z)"
    r"|%[-+]?\s*raw\s*[-+]?%\}.*?(?:\{%[-+]?\s*endraw\s*[-+]?%\}|\Z)"
    rf"|\{{{_up_to('}')}"
    rf"|%[-+]?\s*(?P<keyword>\w+)(?P<header>{_up_to('%')})(?:%\}})?)",
    re.DOTALL,
)
_HEADER = re.compile(r"(\{%[-+]?\s*)(\w+)(\s+)[^\s(,%-]+(\s*\()?")
_FOOTER = re.compile(r"end\w+(?=\s*[-+]?%\}\Z)")
_ADAPTER = re.compile(r"""adapter\s*=\s*['"](\w+)""")


class Block(Struct, frozen=True):
    keyword: str
    name: str
    header: str  # what follows the keyword in the opening tag
    source: str  # with both tags
    body: str
    where: Location

    @property
    def macro_name(self) -> str:
        if self.keyword == "materialization":
            adapter = _ADAPTER.search(self.header)
            return f"materialization_{self.name}_{adapter[1] if adapter else 'default'}"
        return self.name if self.keyword == "macro" else f"test_{self.name}"


def blocks(text: str, keywords: Collection[str], path: str) -> Iterator[Block]:
    opening: re.Match[str] | None = None
    line, counted_to, end = 1, 0, ""
    for tag in _TAG.finditer(text):
        keyword = tag["keyword"]
        if keyword in keywords:
            if opening:
                break
            opening, end = tag, f"end{keyword}"
            line, counted_to = line + text.count("\n", counted_to, tag.start()), tag.start()
        elif keyword == end and opening:
            column = counted_to - text.rfind("\n", 0, counted_to)
            yield _block(text, opening, tag, Location(path, line, column if column > 1 else None))
            opening = None
    if opening:
        keyword = opening["keyword"]
        fix = f"End it with `{{% end{keyword} %}}`, and check its quotes and comments."
        raise TemplateError(f"This `{keyword}` block is never closed.", Location(path, line), fix)


def _block(text: str, opening: re.Match[str], closing: re.Match[str], where: Location) -> Block:
    keyword, header = opening["keyword"], opening["header"].removesuffix("-").strip()
    if not (name := re.match(r"[^\s(,]+", header)):
        raise TemplateError(f"This `{keyword}` block has no name.", where)
    source, body = text[opening.start() : closing.end()], text[opening.end() : closing.start()]
    return Block(keyword, name.group(), header, source, body, where)


@cache
def as_macro(block: str) -> str:
    """Any callable block as a Jinja macro of one fixed name, on the same lines.

    Under its own name, a macro that calls itself would bypass macro lookup and `return`.
    """
    header = _HEADER.match(block)
    assert header is not None
    start, keyword, space, bracket = header.groups()
    rest = block[header.end() :]
    if keyword == "materialization":
        settings, end, body = rest.partition("%}")
        rest = "()" + "\n" * settings.count("\n") + "-" * settings.endswith("-") + end + body
    elif not bracket:
        rest = f"(){rest}"
    return _FOOTER.sub("endmacro", f"{start}macro{space}{ENTRY_POINT}{bracket or ''}{rest}")

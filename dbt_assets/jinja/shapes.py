"""Templates are cut into pieces, and pieces that differ only in constants share compiled code.

Compiling costs ten times as much as lexing, and most models are a few common tags around different
SQL. So `select * from {{ ref('a') }}` becomes some text, then the shape `{{ ref(0) }}`, in which
0 stands for its first literal. Rendering the pieces in turn, in one context, gives what the
template would.
"""

import re
from ast import literal_eval
from collections.abc import Iterator
from functools import lru_cache

from jinja2 import nodes
from jinja2.parser import Parser
from msgspec import Struct

from dbt_assets.jinja.environment import environment

LITERALS = "_dbt_literals"
_OPENERS = {"variable_begin": "{{\n", "block_begin": "{%\n"}
_CLOSERS = {"variable_end": "}}", "block_end": "%}"}
_BLOCKS = ("autoescape", "block", "call", "filter", "for", "if", "set", "with")
# A macro stays in one piece with all that can call it, since it needs its own piece's literals.
_NESTING = dict.fromkeys((*_BLOCKS, "macro"), 1) | {f"end{name}": -1 for name in _BLOCKS}
_NAMED_BLOCK = re.compile(r"\{%[-+]?\s*block\s")

_Token = tuple[int, str, str]  # line, kind and text


class Shape(Struct, frozen=True):
    source: str
    literals: tuple[str | int, ...]
    lines: tuple[int, ...]  # for each line of `source`, the line of the template


class ShapeParser(Parser):
    """Reads a whole number as the place of a literal."""

    def parse(self) -> nodes.Template:
        template = super().parse()
        template.body.insert(0, _use_of_literals())
        return template

    def parse_block(self) -> nodes.Block:
        block = super().parse_block()  # Jinja makes a function of its own for it
        block.body.insert(0, _use_of_literals())
        return block

    def parse_primary(self, with_namespace: bool = False) -> nodes.Expr:
        if self.stream.current.type != "integer":
            return super().parse_primary(with_namespace)
        place = next(self.stream)
        literal = self.free_identifier(place.lineno)
        literal.name = f"l_0_{LITERALS}[{place.value}]"
        return literal


def _use_of_literals() -> nodes.Stmt:
    """A name that a function uses at its start is looked up once, and macros within keep it."""
    return nodes.ExprStmt(nodes.Name(LITERALS, "load"), lineno=1)


@lru_cache(maxsize=16_384)
def pieces_of(template: str) -> tuple[Shape | str, ...]:
    return tuple(
        tokens[0][2] if tokens[0][1] == "data" else _shape(tokens) for tokens in _split(template)
    )


def _split(template: str) -> Iterator[list[_Token]]:
    """Each outermost text, expression, statement or block."""
    piece: list[_Token] = []
    depth, is_setting = 0, False
    # Any tag can render a named block, as `self.name()`, and it needs its own piece's literals.
    stays_whole = _NAMED_BLOCK.search(template) is not None
    for token in environment("text").lex(template):
        _, kind, text = token
        if kind == "whitespace" or kind.startswith(("comment", "raw")):
            continue
        if piece and piece[-1][1] == "block_begin":
            depth += _NESTING.get(text, 0)
            is_setting = text == "set"
        elif is_setting and (text in ("=", "|") or kind == "block_end"):
            depth -= text == "="  # this kind of `set` has no body
            is_setting = False
        piece.append(token)
        may_end = piece[0][1] == "data" or not stays_whole
        if depth <= 0 and may_end and (kind == "data" or kind in _CLOSERS):
            yield piece
            piece = []
    if piece:
        yield piece


def _shape(tokens: list[_Token]) -> Shape:
    words: list[str] = []
    literals: list[str | int] = []
    lines = [tokens[0][0]]

    def lifted(value: str | int) -> str:
        literals.append(value)
        return f" {len(literals) - 1} "

    previous = ""
    for line, kind, text in tokens:
        if kind == "data":
            words.append(f"{{{{{lifted(text)}}}}}")
        elif kind in _OPENERS:
            words.append(_OPENERS[kind])
            lines.append(line)
        elif kind in _CLOSERS:
            words.append(_CLOSERS[kind])
        elif kind == "string" and previous[-1:] in ("'", '"'):  # 'a' 'b' is one string
            literals[-1] = f"{literals[-1]}{_unquoted(text)}"
        elif kind == "string" and previous != ".":
            words.append(lifted(_unquoted(text)))
        elif kind == "integer" and previous != ".":
            words.append(lifted(literal_eval(text)))
        else:
            words.append(f" {text} " if previous != "." else f"{text} ")
        previous = text if kind != "data" else ""
    return Shape("".join(words), tuple(literals), tuple(lines))


def _unquoted(string: str) -> str:
    text = string[1:-1]
    return (
        text.encode("ascii", "backslashreplace").decode("unicode-escape") if "\\" in text else text
    )

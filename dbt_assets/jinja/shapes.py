"""Templates that differ only in their text and constants share one compiled program.

Compiling costs ten times as much as lexing, and most models are the same few tags around different
SQL. So `select * from {{ ref('a') }}` becomes the shape `{{ _k.0 }}{{ ref(_k.1) }}` and a list of
literals. Rendering the shape with its literals gives exactly what the template would.
"""

from ast import literal_eval
from functools import lru_cache

from msgspec import Struct

from dbt_assets.jinja.environment import environment

LITERALS = "_dbt_literals"
_OPENERS = {"variable_begin": "{{\n", "block_begin": "{%\n"}
_CLOSERS = {"variable_end": "}}", "block_end": "%}"}


class Shape(Struct, frozen=True):
    source: str
    literals: tuple[str | int, ...]
    lines: tuple[int, ...]  # for each line of `source`, the line of the template


@lru_cache(maxsize=16_384)
def shape_of(template: str) -> Shape:
    words: list[str] = []
    literals: list[str | int] = []
    lines = [1]

    def lifted(value: str | int) -> str:
        literals.append(value)
        return f"({LITERALS}[{len(literals) - 1}])"

    previous = ""
    for line, token, text in environment("text").lex(template):
        if token == "data":
            words.append(f"{{{{{lifted(text)}}}}}")
        elif token in _OPENERS:
            words.append(_OPENERS[token])
            lines.append(line)
        elif token in _CLOSERS:
            words.append(_CLOSERS[token])
        elif token == "string" and previous[-1:] in ("'", '"'):  # 'a' 'b' is one string
            literals[-1] = f"{literals[-1]}{_unquoted(text)}"
        elif token == "string":
            words.append(lifted(_unquoted(text)))
        elif token == "integer" and previous != ".":
            words.append(lifted(literal_eval(text)))
        elif token in ("name", "operator", "integer", "float"):
            words.append(f" {text} " if previous != "." else f"{text} ")
        else:  # white space, comments and the marks around raw text
            continue
        previous = text if token != "data" else ""
    return Shape("".join(words), tuple(literals), tuple(lines))


def _unquoted(string: str) -> str:
    text = string[1:-1]
    return (
        text.encode("ascii", "backslashreplace").decode("unicode-escape") if "\\" in text else text
    )

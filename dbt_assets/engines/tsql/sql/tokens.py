"""T-SQL text as words, names, strings and marks. Joined again, the tokens are the same text."""

import re
from collections.abc import Iterator

from msgspec import Struct

_TOKEN = re.compile(
    r"""
      (?P<blank> \s+ | --[^\n]* )
    | (?P<comment> /\* )
    | (?P<string> [Nn]?'[^']*(?:''[^']*)*'? )
    | (?P<quoted> \[[^\]]*(?:\]\][^\]]*)*\]? | "[^"]*(?:""[^"]*)*"? )
    | (?P<word> [\w@\#$]+ )
    | (?P<mark> . )
    """,
    re.VERBOSE | re.DOTALL,
)
_COMMENT_MARK = re.compile(r"/\*|\*/")


class Token(Struct, frozen=True):
    before: str  # white space and comments
    text: str
    key: str  # a word in lower case, or a mark; empty for a string or a quoted name
    name: str | None = None  # what it would name, without its quotes


def tokens(sql: str) -> Iterator[Token]:
    """The last token has no text, and carries what follows the others."""
    start = position = 0
    while match := _TOKEN.match(sql, position):
        kind, text, position = match.lastgroup, match.group(), match.end()
        if kind == "comment":
            position = _end_of_comment(sql, position)
        elif kind != "blank":
            before, start = sql[start : match.start()], position
            if kind == "quoted":
                yield Token(before, text, "", text[1:-1].replace(text[-1] * 2, text[-1]))
            elif kind == "word":
                yield Token(before, text, text.lower(), text)
            else:
                yield Token(before, text, text if kind == "mark" else "")
    yield Token(sql[start:], "", ";")


def _end_of_comment(sql: str, position: int) -> int:
    """Comments nest in T-SQL."""
    depth = 1
    for mark in _COMMENT_MARK.finditer(sql, position):
        depth += 1 if mark.group() == "/*" else -1
        if not depth:
            return mark.end()
    return len(sql)

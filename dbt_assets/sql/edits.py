"""Small questions about users' SQL, and the few edits that we make to it."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cache
from itertools import pairwise

from dbt_assets.core.relation import Relation
from dbt_assets.sql.tokens import Syntax, Token

_ALIAS_HINT = re.compile(r"/\*as:([0-9a-f]*)\*/")  # written by `with_alias_hint`
_AFTER_A_TABLE = re.compile(
    r"[,;)]|anti|asof|cross|except|fetch|for|full|group|having|inner|intersect|join|left|limit"
    r"|natural|offset|on|order|outer|pivot|positional|qualify|right|semi|tablesample|union|unpivot"
    r"|using|when|where|window"
)
# T-SQL needs no semicolons, so a line of its own is enough.
_COMMIT = re.compile(r";\s*commit\b|^[ \t]*commit(\s+(work|tran\w*))?\s*(;|$)", re.I | re.M)
_END = re.compile(r"(^|;)\s*end(\s+(work|transaction))?\s*(;|$)", re.IGNORECASE)
_BLOCK = re.compile(r"\bbegin\b(?!\s*(;|tran|work|isolation))", re.IGNORECASE)


def first_words(sql: str, syntax: Syntax) -> set[str]:
    """The word that starts each statement. For speed, a semicolon in a string starts one too."""
    return {next(syntax.tokens(part)).key for part in sql.split(";")}


def split_statements(sql: str, syntax: Syntax) -> Iterator[str]:
    """Each statement from its first word on, for a database that takes one at a time."""
    start = None
    for token in syntax.tokens(sql):
        if token.key != ";":
            start = token.start if start is None else start
        elif start is not None:
            yield sql[start : token.start].rstrip()
            start = None


def has_commit(sql: str, syntax: Syntax) -> bool:
    """Whether one of the statements is a `commit`, or an `end` that closes no block."""
    code, depth = "", 0
    for token in syntax.tokens(sql):
        depth += (token.key == "(") - (token.key == ")")
        if depth <= 0:
            code += ("\n" if "\n" in token.before else " ") + (token.key or "''")
    return bool(_COMMIT.search(code) or (_END.search(code) and not _BLOCK.search(code)))


def consists_of(sql: str, verbs: Collection[str], syntax: Syntax) -> bool:
    """Whether every statement starts with one of the verbs, whatever its strings say."""
    is_start, last_end = True, sql.rstrip("; \n").rfind(";")
    for token in syntax.tokens(sql):
        if is_start and token.key != ";" and token.key not in verbs:
            return False
        is_start = token.key == ";"
        if token.start > last_end:  # the last statement has started, and may be megabytes long
            break
    return True


def is_closed(sql: str, syntax: Syntax) -> bool:
    """Whether every quote and comment ends before the text does."""
    return any(token.text and token.start > len(sql) for token in syntax.tokens(f"{sql}\n;"))


def as_subquery(sql: str, syntax: Syntax) -> str:
    """The query without the semicolon that SQL editors put at the end."""
    last = list(syntax.tokens(sql))[-2:][0] if ";" in sql else None
    return sql[: last.start] + sql[last.start + 1 :] if last and last.text == ";" else sql


def with_ctes(sql: str, ctes: Mapping[str, str], syntax: Syntax) -> str:
    """Put named queries before the query's own CTEs."""
    if not ctes:
        return sql
    added = ", ".join(f"{name} as (\n{as_subquery(cte, syntax)}\n)" for name, cte in ctes.items())
    tokens = syntax.tokens(sql)
    if (first := next(tokens)).key != "with":
        return f"with {added}\n{sql}"
    last = second if (second := next(tokens)).key == "recursive" else first
    return f"{sql[: last.end]} {added},{sql[last.end :]}"


def cte_queries(sql: str, syntax: Syntax) -> dict[str, str]:
    """For each of the query's outermost CTEs, by its name, a query of it and those before."""
    tokens, found, depth = list(syntax.tokens(sql)), dict[str, str](), 0
    if tokens[0].key != "with":
        return found
    name = tokens[2 if tokens[1].key == "recursive" else 1]
    for token, after, following in zip(tokens, tokens[1:], [*tokens[2:], tokens[-1]], strict=False):
        depth += (token.key == "(") - (token.key == ")")
        if token.key == ")" and not depth and after.key != "as":
            found[name.name or name.text] = f"{sql[: token.end]}\nselect * from {name.text}"
            if after.key != ",":
                break
            name = following
    return found


def with_values(
    sql: str, values: Sequence[object], syntax: Syntax, quoted: Callable[[str], str]
) -> str:
    """Write values where `%s` or `?` stands: drivers get our SQL without parameters."""
    places = [
        (token.start, token.end if token.key == "?" else after.end)
        for token, after in pairwise(_with_bodies(syntax).tokens(sql))
        if token.key == "?" or token.key + after.before + after.text == "%s"
    ]
    if len(places) != len(values):
        raise ValueError(f"the query has {len(places)} places for {len(values)} values")
    return _spliced(sql, {at: _literal(v, quoted) for at, v in zip(places, values, strict=True)})


def _literal(value: object, quoted: Callable[[str], str]) -> str:
    if type(value) in (int, float, Decimal):
        return f" {value}"  # with no space, `1-?` and -1 would start a comment
    return "null" if value is None else quoted(str(value))


def with_table_renamed(sql: str, table: Relation, to: Relation, syntax: Syntax) -> str:
    """The SQL, naming `to` wherever it names the table with its schema."""
    if str(table.identifier).lower() not in sql.lower():
        return sql
    tokens, places = list(_with_bodies(syntax).tokens(sql)), {}
    short = (table.schema, ".", table.identifier)
    for at, first in enumerate(tokens):
        for path in ((table.database, ".", *short), short) if first.name else ():
            found = tokens[at : at + len(path)]
            if tokens[at - 1].key != "." and all(map(_spells, found, path)):
                places[first.start, found[-1].end] = to.render()
                break
    return _spliced(sql, places)


def _spells(token: Token, name: str | None) -> bool:
    return token.key == name.lower() if name and token.key else token.name == (name or "")


def name_subqueries(sql: str, syntax: Syntax) -> str:
    """Turn each alias hint into an alias, unless the user wrote one after it."""

    def alias(hint: re.Match[str]) -> str:
        lacks_one = _AFTER_A_TABLE.fullmatch(next(syntax.tokens(sql, hint.end())).key)
        return f" as {bytes.fromhex(hint[1]).decode()}" if lacks_one else ""

    return _ALIAS_HINT.sub(alias, sql) if "/*as:" in sql else sql


@cache
def _with_bodies(syntax: Syntax) -> Syntax:
    """The syntax that reads the body of `do $$ ... $$` as code."""
    return replace(syntax, dollar_quotes=False)


def _spliced(sql: str, replacements: Mapping[tuple[int, int], str]) -> str:
    pieces, position = list[str](), 0
    for (start, end), text in replacements.items():
        pieces += sql[position:start], text
        position = end
    return "".join(pieces) + sql[position:]

"""Rendering templates and calling macros, with errors that point into users' files."""

import re
from collections.abc import Callable, Iterator
from traceback import walk_tb
from typing import Any, cast

import jinja2
from jinja2.lexer import TokenStream
from jinja2.parser import Parser
from jinja2.runtime import Context
from jinja2.utils import missing

from dbt_assets.core.errors import DbtAssetsError, Location, TemplateError
from dbt_assets.core.node import Macro
from dbt_assets.jinja.blocks import ENTRY_POINT, as_macro
from dbt_assets.jinja.environment import Mode, Names, compiled, environment
from dbt_assets.jinja.limits import joined
from dbt_assets.jinja.shapes import LITERALS, Shape, ShapeParser, pieces_of

_TAG_START = re.compile(r"\{[{%#]")


class Return(Exception):
    """How `{{ return(value) }}` leaves a macro."""

    def __init__(self, value: Any) -> None:
        self.value = value


def has_jinja(text: str) -> bool:
    return _TAG_START.search(text) is not None


def render(
    source: str, names: Names, where: Location, mode: Mode = "text", is_verbatim: bool = False
) -> Any:
    """Render a template. If it `is_verbatim` in the file at `where`, errors have a column."""
    if not has_jinja(source):
        return source
    try:
        pieces, templates = pieces_of(source), compiled_shapes(source, mode)
    except (jinja2.TemplateSyntaxError, RecursionError, SyntaxError, UnicodeError):
        raise _syntax_error(source, where, source * is_verbatim) from None
    blocks = {name: block for shape in templates.values() for name, block in shape.blocks.items()}
    context = _context(environment(mode), names, blocks)
    parts: list[Any] = []
    for index, piece in enumerate(pieces):
        if isinstance(piece, str):
            parts.append(piece)
            continue
        template, context.vars[LITERALS] = templates[piece.source], piece.literals
        try:
            parts += template.root_render_func(context)
        except Exception as error:
            tag = _failing_line(error, template) - 1  # a shape has a line for each tag
            at = where.below(piece.lines[tag] - 1)
            if is_verbatim and tag:
                tag += sum(len(p.lines) - 1 for p in pieces[:index] if isinstance(p, Shape))
                at = where.within(source, _tag_offsets(source)[tag - 1])
            raise _located(error, at) from None
    try:
        return parts[0] if len(parts) == 1 else joined(map(str, parts))
    except Exception as error:
        raise _located(error, where) from None


def compiled_shapes(source: str, mode: Mode) -> dict[str, jinja2.Template]:
    shapes = (piece.source for piece in pieces_of(source) if isinstance(piece, Shape))
    return {shape: compiled(shape, mode, ShapeParser) for shape in shapes}


def compiled_macro(macro: Macro) -> jinja2.Template:
    source = as_macro(macro.source)
    try:
        return compiled(source, "text", is_built_in=macro.where.path.startswith("<"))
    except (jinja2.TemplateSyntaxError, RecursionError, SyntaxError):
        raise _syntax_error(source, macro.where, macro.source) from None


def bind(macro: Macro, names: Names) -> Callable[..., Any]:
    """The macro as a function that sees `names`."""
    template = compiled_macro(macro)
    context = _context(template.environment, names, template.blocks)
    for _ in template.root_render_func(context):
        pass
    function = context.vars[ENTRY_POINT]
    function.name = macro.name
    # Python itself can match arguments by position, in a fraction of Jinja's time.
    body, most_arguments = function._func, len(function.arguments)
    body.__defaults__ = (missing,) * most_arguments
    if function.caller or function.catch_kwargs or function.catch_varargs:
        most_arguments = -1

    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            if kwargs or len(args) > most_arguments:
                return function(*args, **kwargs)
            return body(*args)
        except Return as returned:
            return returned.value
        except Exception as error:
            problem = _as_problem(error)
            if not macro.dispatches:
                line = macro.where.below(_failing_line(error, template) - 1)
                problem.frames.append(f"macro {macro.name} ({line})")
            raise problem from None

    return call


def check_syntax(macro: Macro) -> None:
    source = as_macro(macro.source)
    try:
        environment("text").parse(source)
    except (jinja2.TemplateSyntaxError, RecursionError):
        raise _syntax_error(source, macro.where, macro.source) from None


def _context(sandbox: jinja2.Environment, names: Names, blocks: dict[str, Any]) -> Context:
    return sandbox.context_class(sandbox, cast("dict[str, Any]", names), None, blocks)


def _failing_line(error: Exception, template: jinja2.Template) -> int:
    namespace = template.root_render_func.__globals__
    lines = [line for frame, line in walk_tb(error.__traceback__) if frame.f_globals is namespace]
    return template.get_corresponding_lineno(lines[-1]) if lines else 1


def _located(error: Exception, where: Location) -> DbtAssetsError:
    problem = _as_problem(error)
    problem.where = problem.where or where
    return problem


def _as_problem(error: Exception) -> DbtAssetsError:
    if isinstance(error, DbtAssetsError):
        return error
    if isinstance(error, Return):
        return TemplateError("`return` was called outside a macro.")
    if isinstance(error, RecursionError):
        return TemplateError("Macros call each other without end.", fix="Give them a way to stop.")
    if isinstance(error, jinja2.UndefinedError):
        if str(error).startswith("'None' has"):
            fix = "Queries give nothing while parsing: use their results inside `{% if execute %}`."
        else:
            fix = "Check the spelling. If it comes from a package, run `dbt-assets deps`."
        return TemplateError(f"{error}.", fix=fix)
    return TemplateError(f"{type(error).__name__}: {error}")


def _syntax_error(source: str, where: Location, written: str) -> TemplateError:
    """The error of compiling the text whole. Its line has a column if it is as `written`."""
    try:
        environment("text").compile(source)
    except jinja2.TemplateSyntaxError as error:
        cause = str(error.message).rstrip(".")
        fix = "Check that every tag, bracket and quote here is closed."
        at, line = where.below(error.lineno - 1), slice(error.lineno - 1, error.lineno)
        if source.split("\n")[line] == written.split("\n")[line]:
            exact = (offset := _offset_of_fault(source)) and where.within(source, offset)
            at = exact if exact and exact.line == at.line else at
        return TemplateError(f"Invalid Jinja: {cause}.", at, fix)
    except (RecursionError, SyntaxError):  # Python's own limits, the lowest being 20 loops
        pass
    return TemplateError("Jinja is nested too deeply.", where, "Move inner parts into macros.")


def _lexed(source: str, offsets: list[int]) -> Iterator[tuple[int, str, str]]:
    """Jinja's tokens, which have lines only. `offsets` gets each one's start, and then its end."""
    end = 0
    for token in environment("text").lex(source):
        offsets.append(start := max(source.find(token[2], end), end))
        yield token
        offsets.append(end := start + len(token[2]))


def _tag_offsets(source: str) -> list[int]:
    offsets: list[int] = []
    openers = ("variable_begin", "block_begin")
    return [offsets[-1] for _, kind, _ in _lexed(source, offsets) if kind in openers]


def _offset_of_fault(source: str) -> int | None:
    """How far Jinja's parser gets before it fails."""
    sandbox, offsets = environment("text"), [0]
    try:
        parser = Parser(sandbox, "")
        parser.stream = TokenStream(sandbox.lexer.wrap(_lexed(source, offsets)), None, None)
        parser.parse()
    except jinja2.TemplateSyntaxError:
        return offsets[-1]
    return None

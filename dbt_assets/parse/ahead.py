"""Compiling a fresh checkout's Jinja on a second core, while this process parses and builds.

A forked copy of the process compiles what the project is likely to call, and adds it to the cache
of compiled code. It renders nothing, and nothing waits for it: what is not there yet is compiled
where it is needed.
"""

import atexit
import os
import re
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from dbt_assets.graph.macro_calls import MacroCalls
from dbt_assets.jinja.code_cache import CodeCache
from dbt_assets.jinja.render import compiled_macro, compiled_shapes
from dbt_assets.parse.nodes.code_files import code_files
from dbt_assets.templating.invocation import UnparsedInvocation

_LIST_ITEM = re.compile(r"-\s+(\w+\.)?(\w+)")  # which may name a generic test


def compile_ahead(invocation: UnparsedInvocation) -> None:
    """Start the copy, unless one has come to its end before. Only a command's own process may."""
    filled, command = CodeCache(invocation.project.code_path).filled, os.getpid()
    if not _has_core_to_fork_to() or filled.exists():
        return
    with suppress(OSError):  # a read-only project, or a limit on processes
        filled.parent.mkdir(parents=True, exist_ok=True)
        if copy := os.fork():
            atexit.register(_end, copy)
            return
        try:
            os.nice(19)
            for compile_one in _likely_needs(invocation):
                if os.getppid() != command:
                    break
                with suppress(Exception):  # the command reports it, if it matters
                    compile_one()
            else:
                filled.touch()
        finally:
            os._exit(0)


def _has_core_to_fork_to() -> bool:
    if sys.platform != "linux":  # elsewhere, forking is missing or unsafe
        return False
    return len(os.sched_getaffinity(0)) > 1 and threading.active_count() == 1


def _end(copy: int) -> None:
    with suppress(OSError):
        if not os.waitpid(copy, os.WNOHANG)[0]:  # or else its id may be another's by now
            os.kill(copy, signal.SIGKILL)
            os.waitpid(copy, 0)


def _likely_needs(invocation: UnparsedInvocation) -> Iterator[Callable[[], object]]:
    macros = invocation.macros
    calls, seen = MacroCalls(macros.packages, invocation.project.name, macros.prefixes), set[str]()

    def called_in(text: str, package: str) -> Iterator[Callable[[], object]]:
        for macro in filter(None, map(macros.get, reversed(calls.in_text(text, package)))):
            if macro.unique_id not in seen and macro.package not in macros.built_in:
                seen.add(macro.unique_id)
                yield partial(compiled_macro, macro)
                yield from called_in(macro.source, macro.package)

    # The parser's work is taken from its end, so that the two meet only once.
    packages = list(invocation.project.packages.values())
    for kind, file in reversed([found for package in packages for found in code_files(package)]):
        if kind != "seed" and not file.path.endswith(".py"):
            yield partial(compiled_shapes, code := file.read().strip(), "lenient")
            yield from called_in(code, file.package)
    for package in reversed(packages):
        for file in reversed(list(package.files("properties", ".yml", ".yaml"))):
            for owner, test in _LIST_ITEM.findall(file.read()):
                yield from called_in(f"{{{{ {owner}test_{test}() }}}}", package.name)
    for package in packages:
        yield from called_in(str(package.unrendered), package.name)  # its hooks
    for macro in macros:
        if macro.name.startswith("materialization_") and macro.name.endswith(macros.prefixes):
            yield from called_in(f"{{{{ {macro.package}.{macro.name}() }}}}", macro.package)

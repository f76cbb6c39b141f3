"""Showing a run: a line for each node, live progress on a terminal, and a summary."""

import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from textwrap import indent

import click

from dbt_assets.core.events import Event, Message, Result, Started
from dbt_assets.core.node import Node
from dbt_assets.core.secrets import scrub

_LOOKS = {
    "success": ("OK", "green"),
    "pass": ("PASS", "green"),
    "no-op": ("NO-OP", "green"),
    "warn": ("WARN", "yellow"),
    "skipped": ("SKIP", "yellow"),
    "fail": ("FAIL", "red"),
    "error": ("ERROR", "red"),
    "runtime error": ("ERROR", "red"),
    "partial success": ("PARTIAL", "red"),
}
_CLEAR_LINE = "\r\x1b[K"


class Console:
    def __init__(
        self, quiet: bool = False, debug: bool = False, colors: bool | None = None
    ) -> None:
        self.quiet = quiet
        self.debug = debug
        self.live = sys.stdout.isatty() and not quiet
        self.colors = sys.stdout.isatty() if colors is None else colors
        self._progress = ""

    def print(self, text: str) -> None:
        """Show text even when quiet."""
        start = _CLEAR_LINE if self._progress else ""
        click.echo(
            f"{start}{scrub(text)}\n{self._progress}", nl=False, color=self.live or self.colors
        )

    def info(self, text: str) -> None:
        if not self.quiet:
            self.print(text)

    def styled(self, text: str, color: str) -> str:
        return click.style(text, fg=color) if self.colors else text

    def show(self, message: Message) -> None:
        if message.level == "print":
            self.print(message.text)
        elif message.level == "warn":
            self.info(f"{self.styled('Warning:', 'yellow')} {message.text}")
        elif message.level == "info" or self.debug:
            self.info(message.text)

    def follow(self, events: Iterable[Event], total: int) -> None:
        running: dict[str, str] = {}
        done = 0
        try:
            for event in events:
                if isinstance(event, Message):
                    self.show(event)
                    continue
                node = event.node
                if isinstance(event, Started):
                    running[node.unique_id] = node.label
                else:
                    running.pop(node.unique_id, None)
                    done += node.kind != "operation"
                    self.info(f"{done:>{len(str(total))}}/{total} {self._line(event)}")
                self._show_progress(f"{done}/{total} running {', '.join(running.values())}")
        finally:
            self._show_progress("")

    def summarize(self, results: Sequence[Result], seconds: float) -> None:
        for result in results:
            if result.failed or (result.status == "warn" and not self.quiet):
                word, color = _LOOKS[result.status]
                node = result.node
                title = f"{self.styled(word, color)} {_describe(node)} ({node.where.path})"
                self.print(f"\n{title}\n{indent(result.message or '', '  ')}")
        count = Counter(result.status for result in results)
        totals = {
            "PASS": count["success"] + count["pass"],
            "WARN": count["warn"],
            "ERROR": sum(result.failed for result in results),
            "SKIP": count["skipped"],
            "NO-OP": count["no-op"],
            "TOTAL": len(results),
        }
        self.info(f"\nDone in {seconds:.1f} s. {' '.join(f'{k}={n}' for k, n in totals.items())}")

    def _line(self, result: Result) -> str:
        word, color = _LOOKS[result.status]
        note = f"{result.execution_time:.2f} s"
        if result.status == "skipped":
            note = str(result.message)
        elif result.failures or result.rows_affected is not None:
            count = result.failures or result.rows_affected
            note = f"{count:,} row{'s' * (count != 1)}, {note}"
        return f"{self.styled(word.ljust(5), color)} {_describe(result.node)} [{note}]"

    def _show_progress(self, text: str) -> None:
        if self.live:
            from shutil import get_terminal_size

            self._progress = text[: get_terminal_size().columns - 1]
            click.echo(_CLEAR_LINE + self._progress, nl=False)


def _describe(node: Node) -> str:
    kind = node.materialized if node.kind == "model" else node.kind.replace("_", " ")
    return (
        f"{kind} {node.schema}.{node.alias}"
        if node.has_relation and node.kind != "test"
        else f"{kind} {node.label}"
    )

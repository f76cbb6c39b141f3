"""Showing a run: a line for each node, live progress on a terminal, and a summary."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from textwrap import indent
from typing import Any

import click
from msgspec.structs import asdict

from dbt_assets.cli.log import Line, LogFile
from dbt_assets.cli.progress import Progress
from dbt_assets.core.errors import DbtAssetsError, ErrorGroup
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
_RESULT_EVENTS = {
    "model": "LogModelResult",
    "seed": "LogSeedResult",
    "snapshot": "LogSnapshotResult",
    "source": "LogFreshnessResult",
    "test": "LogTestResult",
    "unit_test": "LogTestResult",
    "operation": "LogHookEndLine",
}
Evidence = Callable[[Result], str]


class Console:
    def __init__(
        self,
        level: str = "info",
        format: str = "default",
        colors: bool | None = None,
        prints: bool = True,
        file: LogFile | None = None,
    ) -> None:
        self.level = level
        self.format = format
        self.invocation_id = ""
        self._prints = prints
        self._file = file
        plain = format in ("default", "text")
        moves_cursor = sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
        self._live = moves_cursor and plain and level in ("debug", "info")
        self._colors = sys.stdout.isatty() if colors is None else colors
        self._progress: Progress | None = None

    def log(self, line: Line, shown: bool | None = None, err: bool = False) -> None:
        if self._file:
            self._file.write(line, self.invocation_id)
        if line.passes(self.level) if shown is None else shown:
            self._echo(line.formatted(self.format, self.invocation_id), err)

    def print(self, text: str, name: str = "PrintEvent", **data: Any) -> None:
        """Show text even when quiet."""
        self.log(Line("info", text, name, data), shown=True)

    def info(self, text: str) -> None:
        self.log(Line("info", text))

    def error(self, error: DbtAssetsError | str) -> None:
        """Show an error. Each of a group is a log line of its own, with its place as data."""
        for one in (*error.shown, error.summary) if isinstance(error, ErrorGroup) else (error,):
            text = f"{self.styled('Error:', 'red')} {one}"
            where = one.where if isinstance(one, DbtAssetsError) else None
            data = {"msg": scrub(f"Error: {one}"), **asdict(where)} if where else {}
            line = Line("error", text, "MainEncounteredError", data)
            self.log(line, shown=True, err=self.format != "json")

    def styled(self, text: str, color: str) -> str:
        return click.style(text, fg=color) if self._colors else text

    def show(self, message: Message) -> None:
        self.log(self.line_of(message), shown=self._prints if message.level == "print" else None)

    def line_of(self, message: Message) -> Line:
        start = f"{self.styled('Warning:', 'yellow')} " if message.level == "warn" else ""
        return Line(message.level.replace("print", "info"), start + message.text, message.name)

    def follow(self, events: Iterable[Event], total: int) -> None:
        progress = self._progress = Progress(total, self.styled) if self._live else None
        done = 0
        with progress.shown() if progress else nullcontext():
            for event in events:
                if isinstance(event, Message):
                    self.show(event)
                    continue
                node = event.node
                if isinstance(event, Started):
                    if progress:
                        progress.start(node.unique_id, describe(node))
                    if self.format == "json":
                        data = {"node_info": _node_info(node, "started")}
                        self.log(Line("info", f"START {describe(node)}", "LogStartLine", data))
                else:
                    done += node.kind != "operation"
                    if progress:
                        progress.finish(event, done)
                    self._show_result(event, done, total)

    def show_problems(self, results: Sequence[Result], evidence: Evidence | None = None) -> None:
        """`evidence` gives more lines for a problem. They hold rows, and stay out of the log."""
        for result in results:
            if result.failed or result.status == "warn":
                word, color = _LOOKS[result.status]
                node = result.node
                title = f"{self.styled(word, color)} {describe(node)} ({node.where.path})"
                text = f"\n{title}\n{indent(result.message or '', '  ')}"
                level = "error" if result.failed else "warn"
                self.log(Line(level, text, f"RunResult{'Error' if result.failed else 'Warning'}"))
                if (
                    evidence
                    and self.format != "json"
                    and self.level != "none"
                    and (more := evidence(result))
                ):
                    self._echo(indent(scrub(more), "  "))

    def summarize(
        self, results: Sequence[Result], seconds: float, evidence: Evidence | None = None
    ) -> None:
        self.show_problems(results, evidence)
        count = Counter(result.status for result in results)
        totals = {
            "PASS": count["success"] + count["pass"],
            "WARN": count["warn"],
            "ERROR": sum(result.failed for result in results),
            "SKIP": count["skipped"],
            "NO-OP": count["no-op"],
            "TOTAL": len(results),
        }
        text = f"\nDone in {seconds:.1f} s. {' '.join(f'{k}={n}' for k, n in totals.items())}"
        stats = {word.lower().replace("-", ""): number for word, number in totals.items()}
        self.log(Line("info", text, "StatsLine", {"stats": stats}))

    def _show_result(self, result: Result, done: int, total: int) -> None:
        node, (word, color) = result.node, _LOOKS[result.status]
        status = self.styled(word.ljust(5), color)
        text = f"{done:>{len(str(total))}}/{total} {status} {describe(node)} [{_note(result)}]"
        data = {
            "node_info": _node_info(node, result.status) | _times(result),
            "status": result.status,
            "index": done,
            "total": total,
            "execution_time": result.execution_time,
            "num_failures": result.failures,
        }
        level = "error" if result.failed else "warn" if result.status == "warn" else "info"
        name = (
            "SkippingDetails" if word == "SKIP" else _RESULT_EVENTS.get(node.kind, "NodeFinished")
        )
        self.log(Line(level, text, name, data, result.thread_id))

    def _echo(self, text: str, err: bool = False) -> None:
        with self._progress.set_aside() if self._progress else nullcontext():
            click.echo(text, err=err, color=self._live or self._colors)


def _note(result: Result) -> str:
    if result.status in ("skipped", "no-op") or result.freshness:
        return str(result.message)
    count, time = result.failures or result.rows_affected, f"{result.execution_time:.2f} s"
    note = time if count is None else f"{count:,} row{'s' * (count != 1)}, {time}"
    return f"{note}; {reason}" if (reason := result.reason) else note


def describe(node: Node) -> str:
    kind = node.materialized if node.kind == "model" else node.kind.replace("_", " ")
    stored = node.has_relation and node.kind != "test"
    return f"{kind} {node.schema}.{node.alias}" if stored else f"{kind} {node.label}"


def _node_info(node: Node, status: str) -> dict[str, Any]:
    return {
        "unique_id": node.unique_id,
        "resource_type": node.kind,
        "node_name": node.name,
        "node_path": node.path,
        "node_status": status,
        "materialized": node.materialized,
        "node_relation": {"database": node.database, "schema": node.schema, "alias": node.alias},
    }


def _times(result: Result) -> dict[str, str]:
    """In UTC, without an offset. dagster-dbt takes its "Execution Duration" from them."""
    if not result.timing:
        return {}
    times = result.timing[0].started_at, result.timing[-1].completed_at
    start, end = (time.replace(tzinfo=None).isoformat(timespec="microseconds") for time in times)
    return {"node_started_at": start, "node_finished_at": end}

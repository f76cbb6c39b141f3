"""Log lines in dbt's formats, and logs/dbt.log."""

import json
import os
import threading
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, TextIO

import click
from msgspec import Struct, field

from dbt_assets.core.secrets import scrub
from dbt_assets.core.time import now

LEVELS = {"debug": 0, "info": 1, "warn": 2, "error": 3, "none": 4}
FORMATS = ("default", "text", "debug", "json")
OLD_FILES_KEPT = 5


class Line(Struct, frozen=True):
    level: str
    text: str
    name: str = "Note"  # dbt's name for the event
    data: dict[str, Any] = {}
    thread: str = field(default_factory=lambda: threading.current_thread().name)

    def passes(self, threshold: str) -> bool:
        return LEVELS[self.level] >= LEVELS[threshold]

    def formatted(self, format: str, invocation_id: str) -> str:
        text = scrub(self.text)
        if format in ("default", "text"):
            return text
        text = click.unstyle(text).strip("\n") if "\x1b" in text else text.strip("\n")
        if format == "debug":
            return f"{now().isoformat()} [{self.level:5}] [{self.thread}]: {text}"
        info = {
            "name": self.name,
            "level": self.level,
            "msg": text,
            "ts": now().strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
            "invocation_id": invocation_id,
            "pid": os.getpid(),
            "thread": self.thread,
            "code": "",
            "category": "",
            "extra": {},
        }
        return json.dumps({"data": self.data or {"msg": text}, "info": info}, default=str)


class LogFile:
    """A log that cannot be written, in a read-only project or on a full disk, stops no run."""

    def __init__(self, folder: Path, level: str, format: str, max_bytes: int) -> None:
        self._level = level
        self._format = format
        self._file: TextIO | None = None
        path = folder / "dbt.log"
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if path.exists() and 0 < max_bytes < path.stat().st_size:
                _rotate(path)
            self._file = path.open("a", buffering=1, encoding="utf-8", errors="replace")

    def write(self, line: Line, invocation_id: str) -> None:
        if self._file and line.passes(self._level):
            with suppress(OSError):
                self._file.write(f"{line.formatted(self._format, invocation_id)}\n")

    def close(self) -> None:
        if self._file:
            with suppress(OSError):
                self._file.close()
            self._file = None


def _rotate(path: Path) -> None:
    from logging.handlers import RotatingFileHandler  # slow to import, and seldom needed

    with closing(RotatingFileHandler(path, backupCount=OLD_FILES_KEPT, delay=True)) as handler:
        handler.doRollover()

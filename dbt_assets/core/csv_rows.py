"""Rows on their way into a table, in the one CSV form that every bulk loader reads alike."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct

MAX_ROW_MB = 16
_needs_quotes = re.compile(r'[,"\n\\]').search  # alone on a line, \. ends PostgreSQL's COPY

csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_MB * 2**20))


class CsvRows(Struct, frozen=True):
    """A UTF-8 file with commas, double quotes, LF and no header. An empty cell is NULL."""

    path: Path
    count: int

    def __iter__(self) -> Iterator[list[str | None]]:
        with self.path.open(encoding="utf-8", newline="") as file:
            for row in csv.reader(file):
                yield [cell or None for cell in row or [""]]

    def chunks(self) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            while chunk := file.read(2**17):
                yield chunk


def csv_text(columns: Sequence[Sequence[str]]) -> str:
    """The lines of a `CsvRows` file, for cells given column by column."""
    return "\n".join(map(",".join, zip(*map(_quoted, columns), strict=True))) + "\n"


@contextmanager
def as_csv_rows(rows: Sequence[Sequence[object]]) -> Iterator[CsvRows]:
    from tempfile import TemporaryDirectory

    columns = zip(*rows, strict=True)
    cells = [["" if value is None else str(value) for value in column] for column in columns]
    with TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv")
        path.write_bytes(csv_text(cells).encode())
        yield CsvRows(path, len(rows))


def _quoted(cells: Sequence[str]) -> Sequence[str]:
    if not _needs_quotes("".join(cells)):
        return cells
    return ['"' + cell.replace('"', '""') + '"' if cell else "" for cell in cells]

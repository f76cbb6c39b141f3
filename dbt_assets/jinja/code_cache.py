"""Compiled templates, kept between commands in one file that only grows at its end."""

import marshal
import struct
import sys
import zlib
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from types import CodeType
from typing import cast

import jinja2

from dbt_assets.core import VERSION
from dbt_assets.core.files import checksum

FORMAT = 7  # of the file, and of the code that our generators write
MAX_BYTES = 64 * 2**20  # past this, it is mostly the code of former edits
_HEADER = struct.Struct("<II")  # an entry's size and CRC: `marshal` is not safe on other bytes


class CodeCache:
    """Any number of processes can add to it. One that finds it damaged starts it again."""

    def __init__(self, folder: Path) -> None:
        versions = f"{FORMAT} {VERSION} {jinja2.__version__} {sys.version}"
        self._path = folder / checksum(versions)[:16]
        self.filled = self._path.with_suffix(".filled")  # exists once all was compiled ahead
        self._entries: dict[str, bytes] = {}
        self._bytes_read = 0

    def get(self, key: str) -> CodeType | None:
        if (name := checksum(key)) not in self._entries:
            self._read_on()  # another process may have compiled it since
        code = self._entries.get(name)
        return cast("CodeType", marshal.loads(code)) if code else None

    def add(self, key: str, code: CodeType) -> None:
        entry = marshal.dumps((checksum(key), marshal.dumps(code)))
        with suppress(OSError):  # a read-only project still runs
            if not self._path.parent.exists():
                self._path.parent.mkdir(parents=True)
            with self._path.open("ab", buffering=0) as file:
                file.write(_HEADER.pack(len(entry), zlib.crc32(entry)) + entry)

    def _read_on(self) -> None:
        start = self._bytes_read
        try:
            with self._path.open("rb", buffering=0) as whole:
                whole.seek(start)
                file = BytesIO(content := whole.read())
            while file.tell() < len(content):
                size, crc = _HEADER.unpack(file.read(_HEADER.size))
                if crc != zlib.crc32(entry := file.read(size)) or len(content) > MAX_BYTES:
                    raise ValueError
                name, data = marshal.loads(entry)
                self._entries[name], self._bytes_read = data, start + file.tell()
        except (OSError, EOFError, ValueError, struct.error):
            if not start:  # later on, the last entry may be in the making
                self._bytes_read = 0
                with suppress(OSError):
                    self._path.unlink()

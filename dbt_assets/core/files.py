"""Reading users' text files."""

import os
from hashlib import sha256
from pathlib import Path

from dbt_assets.core.errors import Location, ProjectError

MAX_FILE_MB = 20


def read_text(path: Path | str, shown_as: str) -> str:
    try:
        with open(path, encoding="utf-8-sig") as file:  # noqa: PTH123 (Path is slow by thousands)
            if os.fstat(file.fileno()).st_size <= MAX_FILE_MB * 2**20:
                return file.read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        fix = "Save it again with the encoding UTF-8."
        raise ProjectError("The file is not UTF-8 text.", Location(shown_as, line), fix) from None
    except OSError as error:
        raise ProjectError(f"Cannot read the file: {error.strerror}.", Location(shown_as)) from None
    cause = f"The file is larger than the limit of {MAX_FILE_MB} MB."
    raise ProjectError(cause, Location(shown_as), "Split it, or load its data as a seed.")


def write_atomically(path: Path, content: bytes) -> None:
    """A reader, or a process killed half way, never leaves or sees part of the file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    draft.write_bytes(content)
    draft.replace(path)


def checksum(text: str) -> str:
    return sha256(text.encode()).hexdigest()

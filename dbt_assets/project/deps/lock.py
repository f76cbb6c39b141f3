"""package-lock.yml, which dbt reads and writes too."""

import json
from collections.abc import Sequence
from hashlib import sha1
from pathlib import Path
from typing import Any

import yaml

from dbt_assets.core.files import write_atomically
from dbt_assets.core.values import plain
from dbt_assets.core.yaml import read_mapping
from dbt_assets.project.deps.listing import KEYS, Requirement, requirements
from dbt_assets.project.deps.origins import Pin

FILE = "package-lock.yml"


def read_lock(
    root: Path, listed: Sequence[Requirement], names: dict[str, Any]
) -> list[Requirement] | None:
    """The locked packages, if the lock was made for these requirements."""
    if not (root / FILE).is_file():
        return None
    lock = read_mapping(root / FILE, FILE)
    return (
        requirements(lock, root, names) if lock.get("sha1_hash") == _fingerprint(listed) else None
    )


def write_lock(root: Path, listed: Sequence[Requirement], pins: Sequence[Pin]) -> None:
    entries = [plain(pin.locked) | {"name": pin.name} for pin in pins]
    lines = yaml.safe_dump(entries, width=1000).splitlines(keepends=True)
    text = f"packages:\n{''.join(f'  {line}' for line in lines)}sha1_hash: {_fingerprint(listed)}\n"
    write_atomically(root / FILE, text.encode())


def _fingerprint(listed: Sequence[Requirement]) -> str:
    """The value that dbt computes, so that neither tool takes the other's lock for a stale one."""
    entries = []
    for required in listed:
        is_hub = required.kind == "package"
        entry = {"install_prerelease": False} if is_hub else dict.fromkeys(KEYS[required.kind])
        entry |= plain(required.settings) | {"unrendered": plain(required.written)}
        if required.kind != "tarball":
            entry.pop("name", None)
        entries.append(json.dumps(entry, sort_keys=True))
    return sha1("\n".join(sorted(entries)).encode(), usedforsecurity=False).hexdigest()

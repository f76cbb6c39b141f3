"""A DuckDB target's settings, and the statements that put a new instance in the state they ask."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

from msgspec import Struct

from dbt_assets.core.relation import quote
from dbt_assets.engines.connection import literal
from dbt_assets.engines.settings import Settings

IN_MEMORY = ":memory:"


class Extension(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    repo: str | None = None


class Attachment(Struct, frozen=True, forbid_unknown_fields=True):
    path: str
    alias: str | None = None
    type: str | None = None
    secret: str | None = None
    read_only: bool = False
    is_ducklake: bool = False  # its path says so too
    options: dict[str, Any] = {}


class DuckDBSettings(Settings, frozen=True):
    ALIASES: ClassVar = {"dbname": "database"}
    LACKING: ClassVar = (
        *("remote", "plugins", "filesystems", "use_credential_provider", "disable_transactions"),
    )

    path: str = IN_MEMORY
    database: str | None = None
    schema: str = "main"
    config_options: dict[str, Any] = {}
    settings: dict[str, Any] = {}
    extensions: list[str | Extension] = []
    secrets: list[dict[str, Any]] = []
    attach: list[Attachment] = []
    external_root: str = "."
    module_paths: list[str] = []
    lock_wait_seconds: float = 3600


def is_file(path: str) -> bool:
    return not re.match(r":memory:|\w\w+:", path)


def located(path: str, root: Path) -> str:
    return str(root / Path(path).expanduser()) if is_file(path) else path


def install_sql(extension: Extension) -> str:
    repo = extension.repo
    source = f" from {repo if repo.isidentifier() else literal(repo)}" if repo else ""
    return f"install {literal(extension.name)}{source}"


def secret_statements(secrets: list[dict[str, Any]]) -> Iterator[str]:
    for number, secret in enumerate(secrets, 1):
        options = dict(secret)
        name = quote(str(options.pop("name", None) or f"_dbt_secret_{number}"))
        lifetime = "persistent" if options.pop("persistent", False) else "temporary"
        yield f"create or replace {lifetime} secret {name} ({_options(options)})"


def attach_sql(attachment: Attachment, root: Path) -> str:
    named = {"type": attachment.type, "secret": attachment.secret}
    options = _options(named | {"read_only": attachment.read_only or None} | attachment.options)
    is_local = (attachment.type or "duckdb").lower() in ("duckdb", "sqlite")
    path = located(attachment.path, root) if is_local else attachment.path
    alias = f" as {quote(attachment.alias)}" if attachment.alias else ""
    return f"attach if not exists {literal(path)}{alias}" + (f" ({options})" if options else "")


def _options(options: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{quote(name)} {_value(value)}" for name, value in options.items() if value is not None
    )


def _value(value: object) -> str:
    if isinstance(value, Mapping):
        pairs = (f"{literal(str(key))}: {_value(item)}" for key, item in value.items())
        return f"map {{{', '.join(pairs)}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    return str(value).lower() if isinstance(value, bool) else literal(str(value))

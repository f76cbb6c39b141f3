"""Errors meant for users: each says where, why, and what to do."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from dbt_assets.core import secrets

FRAMES_SHOWN = 12


class Location(Struct, frozen=True, array_like=True):
    path: str
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path

    def below(self, lines: int) -> "Location":
        return Location(self.path, (self.line or 1) + lines)


class DbtAssetsError(Exception):
    """Front ends show these without a traceback."""

    def __init__(self, cause: str, where: Location | None = None, fix: str | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.where = where
        self.fix = fix
        self.frames: list[str] = []  # the macros that were running, innermost first

    def __str__(self) -> str:
        lines = [f"{self.where}: {self.cause}" if self.where else self.cause]
        lines += [f"  in {frame}" for frame in list(dict.fromkeys(self.frames))[:FRAMES_SHOWN]]
        if self.fix:
            lines.append(f"Fix: {self.fix}")
        return secrets.scrub("\n".join(lines))


class ProjectError(DbtAssetsError):
    """A file of the project, or an option, is wrong."""


class TemplateError(DbtAssetsError):
    """Jinja could not be rendered."""


class DataError(DbtAssetsError):
    """Going on would lose or corrupt data."""


class ContractError(DbtAssetsError):
    """A model's query does not give the columns that its contract promises."""

    mismatches: Sequence[Mapping[str, str | None]] = ()  # column, expected, actual and problem


class DatabaseError(DbtAssetsError):
    """The database refused a statement."""

    sql: str = ""
    offset: int | None = None  # of the fault in `sql`, where the database says
    transient: bool = False  # nothing was changed, and the same work may succeed later


class UnreachableError(DatabaseError):
    """No connection could be made."""


def did_you_mean(name: str, known: Iterable[str], otherwise: str | None = None) -> str | None:
    from difflib import get_close_matches

    by_folded = {option.lower(): option for option in known}
    matches = get_close_matches(name.lower(), by_folded, n=1, cutoff=0.75)
    return f"Did you mean '{by_folded[matches[0]]}'?" if matches else otherwise


def one_of(known: Iterable[str]) -> str:
    return f"Use one of: {', '.join(sorted(known))}."

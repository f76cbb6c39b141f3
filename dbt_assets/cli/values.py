"""Reading the values of options."""

import re
from calendar import monthrange
from datetime import datetime, timedelta
from typing import Any

import click

from dbt_assets.core import yaml
from dbt_assets.core.errors import ProjectError
from dbt_assets.core.time import Window, now, parse_time, shift

_AGE = re.compile(r"\s*(\d{1,4})\s*(hour|day|month|year)s?\s*", re.IGNORECASE)


def yaml_mapping(_: click.Context, option: click.Parameter, text: str | None) -> dict[str, Any]:
    try:
        return dict(yaml.load_mapping(text or "", option.opts[0]))
    except ProjectError as error:
        error.fix = f"Write it like {option.opts[0]} '{{name: value}}'."
        raise


def moment(text: object) -> datetime:
    try:
        return parse_time(text)
    except ValueError:
        raise ValueError(f"Write '{text}' year first: 2024-01-31 or 2024-01-31 18:00:00.") from None


def sample_window(written: object) -> Window:
    """An age such as 3 days, or a mapping with a start and an end."""
    if age := _AGE.fullmatch(str(written)):
        end = now()
        return Window(_before(end, int(age[1]), age[2].lower()), end)
    span = written if isinstance(written, dict) else yaml.load(str(written), "--sample")
    if isinstance(span, dict) and span.keys() == {"start", "end"}:
        window = Window(moment(span["start"]), moment(span["end"]))
        if window.start < window.end:
            return window
    raise ValueError("Write it like '3 days' or '{start: 2024-01-01, end: 2024-02-01}'.")


def _before(end: datetime, count: int, grain: str) -> datetime:
    if grain in ("hour", "day"):
        return end - timedelta(**{f"{grain}s": count})
    month = shift(end, "month", -count * (12 if grain == "year" else 1))
    day = min(end.day, monthrange(month.year, month.month)[1])
    return end.replace(year=month.year, month=month.month, day=day)


def words(_: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> list[str]:
    return [word for text in texts for word in text.split()]


def refuse(_: click.Context, option: click.Parameter, value: object) -> None:
    if value:
        raise ProjectError(f"The option {option.opts[0]} is not supported.", fix="Leave it out.")

"""YAML with line numbers, limits, and errors that never quote the file (it may hold secrets)."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml
from yaml import events

from dbt_assets.core.errors import Location, ProjectError
from dbt_assets.core.files import read_text

MAX_DEPTH = 100
MAX_VALUES = 5_000_000  # with aliases written out
TYPOGRAPHIC_QUOTES = "\u2018\u2019\u201c\u201d\u201e"


class YamlMap(dict[Any, Any]):
    """A mapping that knows where it was written."""

    __slots__ = ("lines", "repeated", "start")

    def __init__(self, start: Location) -> None:
        self.start = start
        self.lines: dict[Any, int] = {}
        self.repeated: tuple[tuple[Any, Any], ...] = ()  # keys written twice, and the lost values

    def where(self, key: Any = None) -> Location:
        return Location(self.start.path, self.lines.get(key, self.start.line))

    def emptied(self) -> "YamlMap":
        copy = YamlMap(self.start)
        copy.lines, copy.repeated = self.lines, self.repeated
        return copy

    def mapping(self, key: str) -> "YamlMap":
        value = self.get(key)
        if value is None:
            return YamlMap(self.where(key))
        if not isinstance(value, YamlMap):
            fix = f"Indent `key: value` lines under `{key}:`."
            raise ProjectError(f"`{key}` must be a mapping.", self.where(key), fix)
        return value

    def sequence(self, key: str) -> list[Any]:
        value = self.get(key)
        if value is not None and not isinstance(value, list):
            fix = f"Start each entry under `{key}:` with a dash."
            raise ProjectError(f"`{key}` must be a list.", self.where(key), fix)
        return value or []

    def entries(self, key: str, named_by: str = "name") -> list["YamlMap"]:
        """A list of mappings that each have a name."""
        for entry in (entries := self.sequence(key)):
            if not isinstance(entry, YamlMap) or entry.get(named_by) is None:
                where = entry.start if isinstance(entry, YamlMap) else self.where(key)
                cause = f"An entry under `{key}` has no `{named_by}`."
                raise ProjectError(cause, where, f"Start it with `- {named_by}: ...`.")
        return entries


def read_mapping(path: Path, shown_as: str) -> YamlMap:
    return load_mapping(read_text(path, shown_as), shown_as)


def load_mapping(text: str, path: str) -> YamlMap:
    value = load(text, path)
    if value is None:
        return YamlMap(Location(path, 1))
    if not isinstance(value, YamlMap):
        fix = "Write `key: value`, with a space after the colon."
        raise ProjectError("Expected a YAML mapping.", Location(path, 1), fix)
    return value


def load(text: str, path: str) -> Any:
    try:
        return _Reader(text, path).document()
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, text, path) from None
    except yaml.reader.ReaderError as error:
        where = Location(path, text.encode().count(b"\n", 0, error.position) + 1)
        fix = "Remove it, and save the file with the encoding UTF-8."
        raise ProjectError("The file holds a control character.", where, fix) from None


def _syntax_error(error: yaml.MarkedYAMLError, text: str, path: str) -> ProjectError:
    unclosed = error.context and ("quoted" in error.context or "flow" in error.context)
    mark = error.context_mark if unclosed else error.problem_mark
    number = mark.line if mark else 0
    line = "".join(text.split("\n")[number : number + 1])
    if any(quote in line for quote in TYPOGRAPHIC_QUOTES):
        fix = "Replace the typographic quotes on this line with straight ones."
    elif "\t" in line:
        fix = "Indent with spaces, not tabs."
    elif "{{" in line:
        fix = "Put quotes around a value that holds Jinja."
    else:
        fix = "Check the indentation and quotes of this line and the one above."
    cause = f"Invalid YAML: {error.problem} {error.context or ''}".strip()
    return ProjectError(f"{cause}.", Location(path, number + 1), fix)


_scalars = yaml.SafeLoader("")


@lru_cache(maxsize=65_536)
def _typed(text: str, tag: str | None) -> Any:
    tag = tag or _scalars.resolve(yaml.ScalarNode, text, (True, False))  # type: ignore[no-untyped-call]
    construct = _scalars.yaml_constructors.get(tag)
    try:
        return construct(_scalars, yaml.ScalarNode(tag, text)) if construct else text
    except (ValueError, KeyError):  # it only looked like a date or a number
        return text


class _Reader:
    """Builds values straight from libyaml's events, at a third of the cost of `yaml.load`."""

    def __init__(self, text: str, path: str) -> None:
        self.path = path
        self.events: Iterator[Any] = iter(yaml.CSafeLoader(text).get_event, None)
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.size = 0

    def document(self) -> Any:
        found = None
        for event in self.events:
            if isinstance(event, events.NodeEvent) and (value := self.value(event, 0)) is not None:
                if found is not None:
                    raise self.error(event, "The file holds a second document.", "Remove `---`.")
                found = value
        return found

    def value(self, event: Any, depth: int) -> Any:
        kind, size_before = type(event), self.size
        self.size += 1
        if kind is events.ScalarEvent:
            value = event.value if event.style and not event.tag else _typed(event.value, event.tag)
        elif kind is events.AliasEvent:
            return self.alias(event)
        elif depth >= MAX_DEPTH:
            raise self.error(event, f"YAML is nested past the limit of {MAX_DEPTH} levels.")
        elif kind is events.MappingStartEvent:
            value = self.mapping(event, depth + 1)
        else:
            value = []
            while type(item := next(self.events)) is not events.SequenceEndEvent:
                value.append(self.value(item, depth + 1))
        if event.anchor:
            self.anchors[event.anchor] = value, self.size - size_before
        return value

    def mapping(self, start: Any, depth: int) -> YamlMap:
        mapping = YamlMap(Location(self.path, start.start_mark.line + 1))
        while type(event := next(self.events)) is not events.MappingEndEvent:
            key = self.value(event, depth)
            if isinstance(key, (dict, list)):
                fix = 'Put quotes around a value that starts with Jinja: "{{ ... }}".'
                raise self.error(event, "Invalid YAML: a key is not a single value.", fix)
            value = self.value(next(self.events), depth)
            if key == "<<":
                self.merge(mapping, value if isinstance(value, list) else [value], event)
                continue
            if key in mapping.lines:
                mapping.repeated += ((key, mapping[key]),)
            mapping[key] = value
            mapping.lines[key] = event.start_mark.line + 1
        return mapping

    def merge(self, mapping: YamlMap, others: list[Any], event: Any) -> None:
        for other in others:
            if not isinstance(other, dict):
                raise self.error(event, "Invalid YAML: `<<` can only merge mappings.")
            mapping.update({key: value for key, value in other.items() if key not in mapping})

    def alias(self, event: Any) -> Any:
        if event.anchor not in self.anchors:
            fix = "Define the anchor above its first use, or quote a value that starts with `*`."
            raise self.error(event, "Invalid YAML: an alias has no anchor.", fix)
        value, size = self.anchors[event.anchor]
        self.size += size
        if self.size > MAX_VALUES:
            raise self.error(event, f"YAML aliases expand past the limit of {MAX_VALUES:,} values.")
        return value

    def error(self, event: Any, cause: str, fix: str | None = None) -> ProjectError:
        return ProjectError(cause, Location(self.path, event.start_mark.line + 1), fix)

"""Tests that a properties file holds, but that a slip in its keys would keep from running.

Unknown keys are accepted, as dbt accepts them, unless tests are under them.
"""

from collections.abc import Iterator
from typing import Any

from dbt_assets.core.errors import ProjectError, did_you_mean
from dbt_assets.core.yaml import YamlMap

_TESTS = ("data_tests", "tests")
_CHILDREN: dict[str, dict[str, str]] = {
    "file": {"models": "table", "seeds": "table", "snapshots": "table", "sources": "source"},
    "source": {"tables": "table"},
    "table": {"columns": "column", "versions": "table"},
    "column": {},
}
"""For each level of the file, the keys that lead to tests, and the level under them."""

_BUILT_IN = ("unique", "not_null", "accepted_values", "relationships")
_USERS_OWN = ("meta", "tags", "description", "docs", "constraints", "external", "unique_key")
_MOVE = "Check its indentation: tests go under `data_tests:` of a model or of a column."


def refuse_lost_tests(content: YamlMap) -> None:
    owners = list(_owners(content, "file"))
    read = {
        id(owner.get(key))
        for owner, level in owners
        for key in _TESTS
        if level in ("table", "column")
    }
    for owner, level in owners:
        _check_repeats(owner, read)
        for key, value in owner.items():
            if key in _TESTS and id(value) in read:
                _check_tests(value)
            elif key not in _CHILDREN[level] and key not in _USERS_OWN and key != "name":
                _check_other_key(owner, level, key, read)


def _owners(owner: YamlMap, level: str) -> Iterator[tuple[YamlMap, str]]:
    yield owner, level
    for key, inner in _CHILDREN[level].items():
        for entry in owner.sequence(key):
            if isinstance(entry, YamlMap):
                yield from _owners(entry, inner)


def _check_other_key(owner: YamlMap, level: str, key: Any, read: set[int]) -> None:
    value = owner[key]
    if not isinstance(value, (list, dict)) and "test" not in str(key).lower():
        if key not in _BUILT_IN or not any(owner.get(tests, True) is None for tests in _TESTS):
            return
    elif id(value) in read or not value or value is True:
        return
    own = ("unit_tests",) if level == "file" else () if level == "source" else _TESTS
    if level == "file" and (key in own or (key in _TESTS and _are_named(value))):
        return
    guess = did_you_mean(str(key), (*_CHILDREN[level], *own))
    is_misplaced = key in (*_TESTS, "columns", "tables", "models", "unit_tests")
    if level == "file" and not (guess or is_misplaced):
        return  # such as a place for anchors
    names_tests = key in _TESTS or did_you_mean(str(key), (*_TESTS, "unit_tests"))
    if names_tests or _is_test(key, value) or _lists_tests(value) or _holds_tests(value, read):
        cause = f"`{key}` is not a key here, so the tests in it would never run."
        raise ProjectError(cause, owner.where(key), _MOVE if is_misplaced else guess or _MOVE)


def _check_repeats(owner: YamlMap, read: set[int]) -> None:
    for key, lost in owner.repeated:
        both_run = key in _TESTS and isinstance(lost, list) and id(owner[key]) in read
        if lost == owner[key] or not lost or both_run:
            continue
        if key == "name" and _holds_tests(owner, set()):
            raise _repeated(owner, key, "Start each entry with a dash.")
        if _holds_tests({key: lost}, read) or key == "unit_tests":
            raise _repeated(owner, key, "Put everything under one of them.")


def _check_tests(value: Any) -> None:
    if isinstance(value, YamlMap):
        for key, lost in value.repeated:
            if lost != value[key]:
                raise _repeated(value, key, "Keep one, or start each test with a dash.")
    if isinstance(value, (list, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            _check_tests(item)


def _repeated(owner: YamlMap, key: Any, fix: str) -> ProjectError:
    cause = f"`{key}` is written twice. YAML keeps only the last, so a test would be lost."
    return ProjectError(cause, owner.where(key), fix)


def _holds_tests(value: Any, read: set[int]) -> bool:
    """Whether there are tests inside, other than those that an alias brings to a right place."""
    if isinstance(value, list):
        return any(_holds_tests(item, read) for item in value)
    if not isinstance(value, dict):
        return False
    return any(
        isinstance(item, list) and item and id(item) not in read
        if key in _TESTS
        else key not in _USERS_OWN and _holds_tests(item, read)
        for key, item in value.items()
    )


def _are_named(entries: Any) -> bool:
    """At the top of a file, `data_tests` describes singular tests."""
    return isinstance(entries, list) and all(isinstance(e, dict) and "name" in e for e in entries)


def _is_test(name: Any, body: Any) -> bool:
    """A mapping of this name may also be someone's note, but not with a test's arguments."""
    if not isinstance(body, dict):
        return name in ("unique", "not_null") and not isinstance(body, list)
    is_known = name in _BUILT_IN or str(name).startswith(("dbt_utils.", "dbt_expectations."))
    return is_known and (name not in _BUILT_IN or bool({"values", "to", "arguments"} & {*body}))


def _lists_tests(value: Any) -> bool:
    return isinstance(value, list) and any(
        any(_is_test(*pair) for pair in item.items())
        if isinstance(item, dict)
        else item in _BUILT_IN
        for item in value
    )

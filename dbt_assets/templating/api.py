"""`api`, `exceptions` and `config`, as templates know them."""

from collections.abc import Callable, Mapping
from typing import Any, NoReturn

from dbt_assets.core.errors import DatabaseError, TemplateError
from dbt_assets.core.relation import EPHEMERAL_PREFIX, Relation
from dbt_assets.engines.engine import Engine


class Api:
    def __init__(self, engine: Engine) -> None:
        self.Relation = _Relations(engine)
        self.Column = engine.facts.column


class _Relations:
    Table, View, CTE, MaterializedView = "table", "view", "cte", "materialized_view"

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def create(
        self,
        database: str | None = None,
        schema: str | None = None,
        identifier: str | None = None,
        type: str | None = None,
        **policies: Any,
    ) -> Relation:
        relation = self._engine.relation(database or None, schema or None, identifier or None, type)
        return relation.incorporate(**policies)

    def add_ephemeral_prefix(self, name: str) -> str:
        return EPHEMERAL_PREFIX + name


class Exceptions:
    def __init__(self, warn: Callable[[str, str], None]) -> None:
        self._warn = warn

    def warn(self, msg: object, node: object = None) -> str:
        self._warn(str(msg), "JinjaLogWarning")
        return ""

    def raise_compiler_error(self, msg: object, node: object = None) -> NoReturn:
        raise TemplateError(str(msg).strip())

    raise_not_implemented = raise_dependency_error = raise_fail_fast_error = raise_compiler_error

    def raise_database_error(self, msg: object, node: object = None) -> NoReturn:
        raise DatabaseError(str(msg).strip())

    def relation_wrong_type(
        self, relation: Relation, expected_type: str, model: object = None
    ) -> NoReturn:
        cause = f"{relation} is a {relation.type}, not a {expected_type}."
        raise TemplateError(cause, fix="Drop it, or run with --full-refresh.")


class Config:
    """A node's finished config. Calling it does nothing: the parser has seen the call."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = values

    def __call__(self, *args: Any, **kwargs: Any) -> str:
        return ""

    def get(self, name: str, default: Any = None, validator: object = None) -> Any:
        value = self._values.get(name)
        return default if value is None else value

    def set(self, name: str, value: Any) -> str:
        self._values = {**self._values, name: value}
        return ""

    def require(self, name: str, validator: object = None) -> Any:
        return self._required(self.get(name), name)

    def meta_get(self, name: str, default: Any = None, validator: object = None) -> Any:
        return self.get("meta", {}).get(name, default)

    def meta_require(self, name: str, validator: object = None) -> Any:
        return self._required(self.meta_get(name), f"meta.{name}")

    def persist_relation_docs(self) -> bool:
        return bool(self.get("persist_docs", {}).get("relation"))

    def persist_column_docs(self) -> bool:
        return bool(self.get("persist_docs", {}).get("columns"))

    def _required(self, value: Any, name: str) -> Any:
        if value is None:
            raise TemplateError(f"The config `{name}` is required.", fix="Set it for this model.")
        return value

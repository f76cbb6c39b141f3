"""What a template gets back from a statement."""

from functools import cached_property
from typing import Any

from dbt_assets.engines.connection import Reply
from dbt_assets.templating.values import typed_rows


class Response:
    def __init__(
        self, _message: str, code: str | None = None, rows_affected: Any = None, **others: Any
    ) -> None:
        self._message = _message
        self.code = code
        self.rows_affected = rows_affected
        vars(self).update(others)

    def __str__(self) -> str:
        return self._message

    def to_dict(self, omit_none: bool = True) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if value is not None}


class StatementResult:
    """What `load_result` gives."""

    def __init__(self, reply: Reply) -> None:
        self._reply = reply
        self.rows = reply.rows  # as the driver gave them, for built-in macros: agate is slow
        self.response: Any = Response(**reply.adapter_response)

    @cached_property
    def table(self) -> Any:
        from dbt_assets.templating.tables import agate_table

        return agate_table(self._reply.columns, self._reply.rows)

    @property
    def data(self) -> list[tuple[Any, ...]]:
        if "table" in vars(self):  # `store_result` may have given one
            return [tuple(row) for row in self.table.rows]
        return typed_rows(self.rows, len(self._reply.columns))[1]

    def get(self, name: str, default: Any = None) -> Any:
        return getattr(self, name) if name in self.keys() else default

    def keys(self) -> tuple[str, ...]:
        return "response", "data", "table"

    @property
    def adapter_response(self) -> dict[str, Any]:
        """The response as plain data. `store_result` may have stored anything as one."""
        response = self.response
        return response.to_dict() if isinstance(response, Response) else {"_message": str(response)}

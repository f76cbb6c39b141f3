"""The resource through which users' Python assets reach the project's warehouse."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from dbt_assets.core.errors import ProjectError, did_you_mean
from dbt_assets.core.node import REFABLE, Ref
from dbt_assets.core.relation import Relation
from dbt_assets.engines.connection import Connection
from dbt_assets.orchestration.project import DbtProject


class Warehouse:
    """Each call connects for as long as it takes, which leaves a DuckDB file free for others."""

    def __init__(self, project: DbtProject) -> None:
        self._project = project

    def ref(self, name: str, package: str | None = None, version: object = None) -> Relation:
        """A model, seed or snapshot. In an f-string it gives the quoted name."""
        return self._relation("ref", Ref(name, package, None if version is None else str(version)))

    def source(self, source_name: str, table_name: str) -> Relation:
        return self._relation("source", Ref(f"{source_name}.{table_name}"))

    def query(self, sql: str) -> list[dict[str, Any]]:
        with self.transaction() as connection:
            reply = connection.execute(sql, fetch=True)
        return [dict(zip(reply.columns, row, strict=True)) for row in reply.rows]

    def execute(self, *statements: str) -> None:
        """Run the statements as one transaction."""
        with self.transaction() as connection:
            for sql in statements:
                connection.execute(sql)

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        with self._project.connected() as invocation, invocation.engine.connection.transaction():
            yield invocation.engine.connection

    def _relation(self, kind: str, ref: Ref) -> Relation:
        parsed = self._project.parsed
        node = parsed.manifest.find(kind, ref, parsed.project.name)
        if node is None or node.is_ephemeral:
            known = parsed.manifest.of_kind(*REFABLE if kind == "ref" else [kind])
            fix = did_you_mean(ref.name, (n.label for n in known if not n.is_ephemeral))
            raise ProjectError(f"The project has no table or view '{ref.name}'.", fix=fix)
        return parsed.engine.relation_of(node)

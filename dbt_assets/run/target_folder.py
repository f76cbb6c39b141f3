"""The SQL files under `target/compiled` and `target/run`."""

import os
from contextlib import suppress

from dbt_assets.core.node import Node
from dbt_assets.core.secrets import scrub
from dbt_assets.project.project import Project


class TargetFolder:
    def __init__(self, project: Project) -> None:
        self._root = str(project.target_path)
        self._shown_root = self._root.removeprefix(f"{project.root.root}{os.sep}")

    def shown(self, folder: str, node: Node) -> str:
        return f"{self._shown_root}/{folder}/{_place(node)}"

    def write(self, folder: str, node: Node, sql: str) -> None:
        path = f"{self._root}/{folder}/{_place(node)}"
        with suppress(OSError):  # these files are only for people to read
            os.makedirs(os.path.dirname(path), exist_ok=True)  # noqa: PTH103, PTH120
            with open(path, "wb") as file:  # noqa: PTH123
                file.write(scrub(sql).encode())


def _place(node: Node) -> str:
    """A file that holds several nodes becomes a folder."""
    file = node.file.removeprefix("./").replace("../", "")
    if node.kind == "source":
        return f"{node.package}/{file}/{node.label.replace('/', '_')}.sql"
    return (
        f"{node.package}/{file}"
        if file.endswith(node.path)
        else f"{node.package}/{file}/{node.path}"
    )

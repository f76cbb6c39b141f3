"""A parsed project."""

from collections.abc import Iterable, Iterator
from typing import Any

from dbt_assets.core.node import REFABLE, Doc, Node, Ref


class Manifest:
    """The nodes of a project and its packages, by unique id and by the names that refs use."""

    def __init__(
        self,
        root: str,
        nodes: Iterable[Node],
        disabled: Iterable[Node] = (),
        docs: Iterable[Doc] = (),
        macro_properties: dict[str, dict[str, Any]] | None = None,
    ) -> None:
        self.root = root  # the name of the root project
        self.nodes = {node.unique_id: node for node in nodes}
        self.disabled = list(disabled)
        self.docs = list(docs)
        self.macro_properties = macro_properties or {}  # what YAML says of them, by unique id
        self._named: dict[tuple[str, str], list[Node]] = {}
        for node in self.nodes.values():
            key = ("ref", node.name) if node.kind in REFABLE else (node.kind, node.label)
            self._named.setdefault(key, []).append(node)

    def of_kind(self, *kinds: str) -> Iterator[Node]:
        return (node for node in self.nodes.values() if node.kind in kinds)

    def find(self, kind: str, ref: Ref, asking_package: str) -> Node | None:
        """What a name means in a package: the root project's node, else its own, else any.

        The kind "ref" stands for models, seeds and snapshots; a source's name is "source.table".
        """
        found = [
            node
            for node in self._named.get((kind, ref.name), ())
            if ref.package in (None, node.package)
            and (node.version == ref.version if ref.version else node.is_latest_version)
        ]
        if len(found) > 1:
            found.sort(key=lambda node: (node.package != self.root, node.package != asking_package))
        return found[0] if found else None

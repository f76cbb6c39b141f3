"""Joining the nodes of all files into one graph, and refusing what does not fit together."""

from collections.abc import Iterable, Iterator

from msgspec.structs import force_setattr, replace

from dbt_assets.core.errors import ProjectError, did_you_mean
from dbt_assets.core.manifest import Manifest
from dbt_assets.core.node import REFABLE, TESTS, Node, Ref
from dbt_assets.parse.linking.governance import check_node, check_reference
from dbt_assets.templating.invocation import Invocation

_WORKING_SUFFIXES = ("__dbt_tmp", "__dbt_backup")


def link(invocation: Invocation, nodes: list[Node]) -> tuple[list[Node], list[Node]]:
    """The enabled nodes with their parents, and the disabled ones."""
    root = invocation.project.name
    enabled, disabled = [n for n in nodes if n.enabled], [n for n in nodes if not n.enabled]
    _refuse_twins(invocation, enabled)
    known, known_disabled = Manifest(root, enabled), Manifest(root, disabled)
    groups = {node.name for node in known.of_kind("group")}
    linked = []
    for node in enabled:
        check_node(invocation, node, groups)
        found = [
            (kind, ref, known.find(kind, ref, node.package)) for kind, ref in _references(node)
        ]
        parents = [parent for _, _, parent in found if parent is not None]
        if len(parents) == len(found):
            linked.append(_with_parents(invocation, node, parents))
            continue
        kind, ref, _ = next(reference for reference in found if reference[2] is None)
        is_disabled = known_disabled.find(kind, ref, node.package) is not None
        error = _missing(node, kind, ref, known, is_disabled)
        if node.kind not in TESTS:
            raise error
        if not is_disabled and node.package == root and _is_a_slip(node, kind, ref, known):
            error.cause += " The test would never run."
            raise error
        if not is_disabled:  # the tests of a disabled model go quietly with it
            invocation.warn(str(error), "NodeNotFoundOrDisabled")
        disabled.append(replace(node, config=node.config | {"enabled": False}))
    return linked, disabled


def _is_a_slip(test: Node, kind: str, ref: Ref, known: Manifest) -> bool:
    """The tests of a model that has been removed guard nothing, but a misspelt name loses some."""
    is_generic = "test_metadata" in test.details
    subject = test.details.get("file_key_name", "").partition(".")[2]
    if is_generic and subject != (ref.name.partition(".")[0] if kind == "source" else ref.name):
        return True
    if kind == "source":
        return is_generic or bool(did_you_mean(ref.name, (n.label for n in known.of_kind(kind))))
    meant = [
        node.name
        for node in known.of_kind(*REFABLE)
        if node.package == test.package and not (is_generic and "patch_path" in node.details)
    ]
    is_renamed = any(f"_{ref.name}_" in f"_{name}_" for name in meant)
    return is_renamed or did_you_mean(ref.name.partition(".")[0], meant) is not None


def _references(node: Node) -> Iterator[tuple[str, Ref]]:
    yield from (("source", Ref(name)) for name in node.sources)
    yield from (("function", ref) for ref in node.functions)
    yield from (("metric", ref) for ref in node.metrics)
    yield from (("ref", ref) for ref in node.refs)


def _with_parents(invocation: Invocation, node: Node, parents: list[Node]) -> Node:
    if not node.details.get("file_key_name", "sources.").startswith("sources."):
        node.details["attached_node"] = parents[-1].unique_id
        node.config["group"] = node.config["group"] or parents[-1].config["group"]
    for parent in parents:
        check_reference(invocation, node, parent)
    # Copying thousands of nodes would be slow, and nothing else holds this one yet.
    unique_ids = (*node.parents, *(parent.unique_id for parent in parents))
    force_setattr(node, "parents", tuple(dict.fromkeys(unique_ids)))
    return node


def _missing(node: Node, kind: str, ref: Ref, known: Manifest, is_disabled: bool) -> ProjectError:
    what = "model, seed or snapshot" if kind == "ref" else kind
    name = f"'{ref.name}'" + (f" at version {ref.version}" if ref.version else "")
    where = node.line_of(ref.name.rpartition(".")[2])
    if is_disabled:
        cause = f"{node.label} refers to {name}, which is disabled."
        return ProjectError(cause, where, f"Enable it, or disable {node.label} too.")
    names = {
        other.name if kind == "ref" else other.label
        for other in known.of_kind(*REFABLE if kind == "ref" else [kind])
    }
    fix = did_you_mean(
        ref.name, names - {ref.name}, "Add it, or run `dbt-assets deps` if a package has it."
    )
    return ProjectError(f"{node.label} refers to {name}, but there is no such {what}.", where, fix)


def _refuse_twins(invocation: Invocation, nodes: Iterable[Node]) -> None:
    fold = invocation.engine.stored_name
    names: dict[object, Node] = {}
    for node in nodes:
        key = (node.package, node.label) if node.kind in REFABLE else node.unique_id
        if (twin := names.setdefault(key, node)) is not node:
            cause = f"The name '{node.label}' is also used at {twin.where}."
            raise ProjectError(cause, node.where, "Rename or remove one of them.")
        if node.kind not in REFABLE or node.is_ephemeral:
            continue
        for alias in filter(None, (node.alias, node.pointer_alias)):
            if alias.lower().endswith(_WORKING_SUFFIXES):
                cause = (
                    f"A table named {alias} would be dropped as the leftover of another's build."
                )
                raise ProjectError(cause, node.where, "Give it another name or `alias`.")
            parts = tuple(fold(part or "", True) for part in (node.database, node.schema, alias))
            if (twin := names.setdefault(parts, node)) is not node:
                relation = invocation.engine.relation_of(node).replace_path(identifier=alias)
                cause = f"{node.label} and {twin.label} ({twin.where}) would both build {relation}."
                raise ProjectError(cause, node.where, "Give one another `alias` or `schema`.")

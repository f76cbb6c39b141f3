"""Which node each test holds back."""

from collections.abc import Collection

from dbt_assets.core.node import REFABLE, Node
from dbt_assets.graph.dag import reachable
from dbt_assets.templating.invocation import Invocation


def assign_gates(
    invocation: Invocation, planned: Collection[str], waits: dict[str, list[str]]
) -> dict[str, list[Node]]:
    """The tests of each node. One over several nodes holds back the one that is built last."""
    nodes, gates = invocation.manifest.nodes, dict[str, list[Node]]()
    warnings_fail = invocation.warning_rules.is_error("LogTestResult")
    for test in map(nodes.__getitem__, sorted(planned)):
        if test.kind != "test" or not (warnings_fail or test.config["severity"].lower() == "error"):
            continue
        candidates = [p for p in test.parents if p in planned and nodes[p].kind in REFABLE]
        read = [parent.unique_id for parent in invocation.dag.inputs(test)]
        if len(read) > 1:
            earlier = reachable(waits, read)
            candidates = [parent for parent in candidates if parent not in earlier]
        if candidates:
            attached = test.details.get("attached_node")
            held = str(attached) if attached in candidates else max(candidates)
            waits[held] += [p for p in read if p != held and p not in waits[held]]
            gates.setdefault(held, []).append(test)
    return gates

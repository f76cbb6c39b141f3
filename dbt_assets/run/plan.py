"""What each node of a run must wait for."""

from collections.abc import Collection

from dbt_assets.core.node import TESTS
from dbt_assets.graph.dag import Dag, reachable


def prerequisites(dag: Dag, selected: Collection[str]) -> dict[str, list[str]]:
    """The selected nodes and all that lies above them, which passes order and failure on.

    A unit test comes before its model. A data test comes before whatever is below all the nodes
    that it tests.
    """
    nodes = dag.nodes
    waits = {
        unique_id: list(dag.parents[unique_id])
        for unique_id in {*selected, *dag.ancestors(selected)}
    }
    children = {
        n: [c for c in dag.children[n] if c in waits and nodes[c].kind not in TESTS] for n in waits
    }
    tests = sorted(unique_id for unique_id in selected if nodes[unique_id].kind in TESTS)
    below: dict[str, set[str]] = {}
    for test in tests:
        tested = dag.parents[test]
        if nodes[test].kind == "unit_test":
            waits[test] = list(dag.parents[tested[0]])
            blocked: Collection[str] = tested[:1]
        elif len(tested) > 1:
            below |= {
                parent: reachable(children, [parent]) for parent in tested if parent not in below
            }
            blocked = set.intersection(*(below[parent] for parent in tested))
        else:
            blocked = children[tested[0]] if tested else ()
        for unique_id in blocked:
            waits[unique_id].append(test)
    return waits

"""Turning a selection into a set of nodes."""

from collections.abc import Callable
from functools import reduce

from dbt_assets.core.errors import ProjectError, did_you_mean, one_of
from dbt_assets.core.manifest import Manifest
from dbt_assets.core.node import TESTS
from dbt_assets.graph.dag import Dag
from dbt_assets.graph.methods import METHODS, Method, config_method
from dbt_assets.graph.spec import EVERYTHING, Criterion, Indirect, Spec

_OPERATORS: dict[str, Callable[[set[str], set[str]], set[str]]] = {
    "union": set.union,
    "intersection": set.intersection,
    "difference": set.difference,
}


class Selector:
    def __init__(self, manifest: Manifest, dag: Dag, indirect: Indirect = "eager") -> None:
        self.manifest = manifest
        self.dag = dag
        self.indirect = indirect
        self.methods: dict[str, Method] = dict(METHODS)
        self.unmatched: list[Criterion] = []

    def select(self, spec: Spec) -> set[str]:
        return self._evaluate(spec)[0]

    def _evaluate(self, spec: Spec) -> tuple[set[str], set[str]]:
        """The nodes selected, and the tests that join them if their other parents do."""
        if isinstance(spec, Criterion):
            return self._with_tests(self._matching(spec), spec.indirect or self.indirect)
        parts = [self._evaluate(part) for part in spec.parts] or [(set(), set())]
        combine = _OPERATORS[spec.operator]
        selected = reduce(combine, [direct for direct, _ in parts])
        waiting = reduce(combine, [direct | tests for direct, tests in parts]) - selected
        return selected | self._covered(waiting, selected, self.indirect), waiting

    def _matching(self, criterion: Criterion) -> set[str]:
        if criterion is EVERYTHING:
            return set(self.manifest.nodes)
        matches, value = self._method(criterion.method), criterion.value
        if (criterion.method, value) == ("package", "this"):
            value = self.manifest.root
        found = {
            unique_id for unique_id, node in self.manifest.nodes.items() if matches(node, value)
        }
        if not found:
            self.unmatched.append(criterion)
        if criterion.childrens_parents:
            found |= self.dag.descendants(found)
            return found | self.dag.ancestors(found)
        above = self.dag.ancestors(found, criterion.parents)
        return found | above | self.dag.descendants(found, criterion.children)

    def _method(self, name: str) -> Method:
        if name.startswith("config."):
            return config_method(name.split(".")[1:])
        if name not in self.methods:
            fix = did_you_mean(name, self.methods, one_of([*self.methods, "config.<key>"]))
            raise ProjectError(f"There is no selection method '{name}'.", fix=fix)
        return self.methods[name]

    def _with_tests(self, selected: set[str], indirect: Indirect) -> tuple[set[str], set[str]]:
        if indirect == "empty":
            return selected, set()
        nodes = self.manifest.nodes
        tests = {c for n in selected for c in self.dag.children[n] if nodes[c].kind in TESTS}
        joining = tests if indirect == "eager" else self._covered(tests, selected, indirect)
        return selected | joining, tests - joining

    def _covered(self, tests: set[str], selected: set[str], indirect: Indirect) -> set[str]:
        if tests and indirect == "buildable":
            sources = {node.unique_id for node in self.manifest.of_kind("source")}
            selected = selected | self.dag.ancestors(selected) | sources
        return {test for test in tests if selected.issuperset(self.dag.parents[test])}

"""The selections in the settings. A name that matches no node is refused, not passed over."""

import dataclasses
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from dbt_assets.core.errors import ProjectError, closest
from dbt_assets.core.manifest import Manifest
from dbt_assets.core.node import Node
from dbt_assets.graph.dag import Dag
from dbt_assets.graph.selector import Selector
from dbt_assets.graph.spec import Criterion, Spec, parse_selection
from dbt_assets.orchestration.settings import Selection
from dbt_assets.run.load import selecting, selector_for
from dbt_assets.run.state.methods import StateMethods
from dbt_assets.templating.invocation import Invocation


class _StateNeededError(Exception):
    pass


def _needing_state(node: Node, value: str) -> bool:
    raise _StateNeededError


class Selections:
    def __init__(self, invocation: Invocation, state: Callable[[], Path | None]) -> None:
        self._invocation = invocation
        self._state = state
        self._manifest = invocation.manifest
        self._selector = selector_for(invocation)
        self._selector.methods |= dict.fromkeys(StateMethods(invocation).by_name(), _needing_state)

    def needs_state(self, selection: Selection) -> bool:
        """Whether it compares with another run's artifacts, as `state:modified` does."""
        try:
            if selection.included or selection.exclude:
                self._select(selection)
        except _StateNeededError:
            return True
        return False

    def select(self, selection: Selection) -> set[str]:
        try:
            return self._select(selection)
        except _StateNeededError:
            return self.select_any(parse_selection(selection.included, selection.exclude))

    def excluded_by(self, selection: Selection) -> set[str]:
        """The nodes that its `exclude` leaves out, which may well be none."""
        if not selection.exclude:
            return set()
        spec = parse_selection(selection.exclude)
        try:
            return self._selector.select(spec)
        except _StateNeededError:
            return self.select_any(spec)

    def select_any(self, spec: Spec) -> set[str]:
        """As on the command line: with the state, and with a warning for what matches no node."""
        options = replace(self._invocation.options, state=self._state())
        return selecting(dataclasses.replace(self._invocation, options=options))(spec)

    def _select(self, selection: Selection) -> set[str]:
        self._selector.unmatched.clear()
        named = selection.included[len(selection.select) :]
        written = {"select": selection.select, "selector": named, "exclude": selection.exclude}
        for key, texts in written.items():
            try:
                if texts:
                    self._refuse_unmatched(parse_selection(texts), is_excluded=key == "exclude")
            except ProjectError as error:
                error.where = error.where or selection.place_of(key)
                raise
        return self._selector.select(parse_selection(selection.included, selection.exclude))

    def _refuse_unmatched(self, spec: Spec, is_excluded: bool) -> None:
        self._selector.select(spec)
        for criterion in self._selector.unmatched:
            words = self._selector.words(criterion.method)
            if words is None or self._names_disabled(criterion):
                continue
            meant = self._nearest(criterion, words)
            if is_excluded and criterion.method == "tag" and not meant:
                continue  # a tag such as `wip`, which nothing has just now
            fix = f"Did you mean '{meant}'?" if meant else "Try it with `dbt-assets ls --select`."
            raise ProjectError(f"The selector '{criterion}' matches no node.", fix=fix)

    def _nearest(self, criterion: Criterion, words: list[str]) -> str | None:
        if criterion.method not in ("fqn", "path", "file"):  # these words start with the package
            ends = [word.partition(".")[2] for word in words]
            words = [*words, *ends, *(end.partition(".")[0] for end in ends)]
        return closest(criterion.value, filter(None, words))

    def _names_disabled(self, criterion: Criterion) -> bool:
        """Another target may have the node."""
        return bool(self._disabled.select(Criterion(criterion.method, criterion.value)))

    @cached_property
    def _disabled(self) -> Selector:
        manifest = Manifest(self._manifest.root, self._manifest.disabled)
        return Selector(manifest, Dag(manifest.nodes), "empty")

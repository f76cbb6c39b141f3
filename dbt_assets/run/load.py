"""From a project's folder to an invocation that is ready to run."""

from collections.abc import Callable

from dbt_assets.core.events import Notify
from dbt_assets.core.garbage import garbage_collection_paused
from dbt_assets.core.options import Options
from dbt_assets.graph.named import read_selectors
from dbt_assets.graph.selector import Selector
from dbt_assets.graph.spec import Indirect, Spec
from dbt_assets.parse.ahead import compile_ahead
from dbt_assets.parse.project import ProjectParser
from dbt_assets.project.project import ProjectSpec
from dbt_assets.run.state.methods import StateMethods
from dbt_assets.templating.invocation import Invocation, UnparsedInvocation

KINDS_RUN_BY = {
    "build": (
        "model",
        "seed",
        "snapshot",
        "test",
        "unit_test",
        "function",
        "exposure",
        "saved_query",
    ),
    "compile": ("model", "snapshot", "test", "analysis", "function"),
    "run": ("model",),
    "seed": ("seed",),
    "snapshot": ("snapshot",),
    "test": ("test", "unit_test"),
}


def load(
    spec: ProjectSpec,
    options: Options,
    notify: Notify,
    reuse_cache: bool = True,
    may_fork: bool = False,
) -> Invocation:
    with garbage_collection_paused():
        unparsed = UnparsedInvocation.start(spec, options, notify)
        if may_fork:
            compile_ahead(unparsed)
        invocation = unparsed.parsed_as(ProjectParser(unparsed, reuse_cache).parse())
        _ = invocation.dag.order  # a cycle is an error whatever is selected
    return invocation


def selector_for(invocation: Invocation, indirect: Indirect = "eager") -> Selector:
    named = read_selectors(invocation.project)
    selector = Selector(invocation.manifest, invocation.dag, indirect, named)
    selector.methods |= StateMethods(invocation).by_name()
    return selector


def selecting(invocation: Invocation, indirect: Indirect = "eager") -> Callable[[Spec], set[str]]:
    """A function that selects nodes. Keep it for several selections, which then share indexes."""
    selector = selector_for(invocation, indirect)

    def select(spec: Spec) -> set[str]:
        selected = selector.select(spec)
        while selector.unmatched:
            text = f"The selector '{selector.unmatched.pop(0)}' matches no enabled node."
            invocation.warn(text, "NoNodesForSelectionCriteria")
        return selected

    return select

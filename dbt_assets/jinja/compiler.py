"""Makes Jinja's compiler do less, and write less for Python to compile.

In a fresh checkout, compiling each macro once can take longer than building the project.
"""

from collections.abc import Iterable
from typing import Any

from jinja2 import nodes
from jinja2.compiler import CodeGenerator, DependencyFinderVisitor, Frame
from jinja2.idtracking import VAR_LOAD_RESOLVE

_SOUGHT = (nodes.Name, nodes.NSRef, nodes.Filter, nodes.Test)
_HOLDERS = (nodes.Expr, nodes.Helper, nodes.Output, nodes.ExprStmt)
_WALKED_BY_FIELD = (nodes.For, nodes.CallBlock)


class LeanGenerator(CodeGenerator):
    _has_inner_macro = False  # it may outlast its block, whose variables are then `missing`

    def visit_Template(self, node: nodes.Template, frame: Frame | None = None) -> None:
        _shorten_walks(node)
        super().visit_Template(node, frame)

    def write_commons(self) -> None:
        super().write_commons()
        self.writeline("resolve = context.resolve")  # which never gives `missing`

    def visit_Macro(self, node: nodes.Macro, frame: Frame) -> None:
        self._has_inner_macro |= not frame.toplevel
        super().visit_Macro(node, frame)

    def visit_Name(self, node: nodes.Name, frame: Frame) -> None:
        variable = frame.symbols.ref(node.name)
        is_resolved = frame.symbols.find_load(variable)[0] == VAR_LOAD_RESOLVE  # type: ignore[index]
        if node.ctx == "load" and is_resolved and not self._has_inner_macro:
            self.write(variable)
        else:
            super().visit_Name(node, frame)

    def pull_dependencies(self, body: Iterable[nodes.Node]) -> None:
        """Look up the filters and tests that exist without the code for a missing one."""
        used, sandbox = DependencyFinderVisitor(), self.environment
        for statement in body:
            used.visit(statement)
        if not (used.filters <= sandbox.filters.keys() and used.tests <= sandbox.tests.keys()):
            super().pull_dependencies(body)
            return
        for kind, variables in (("filters", self.filters), ("tests", self.tests)):
            for name in sorted(getattr(used, kind)):
                variable = variables.setdefault(name, self.temporary_identifier())
                self.writeline(f"{variable} = environment.{kind}[{name!r}]")


def _shorten_walks(node: Any) -> list[nodes.Node]:
    """Have a walk from this node go straight to the statements, names, filters and tests below.

    Jinja walks the tree about eight times, for those only. Gives what a walk from above meets here.
    """
    met: list[nodes.Node] = []
    for field in node.fields:
        value = getattr(node, field)
        for child in value if type(value) is list else (value,):
            if isinstance(child, nodes.Node):
                met += _shorten_walks(child)
    if not isinstance(node, _WALKED_BY_FIELD):
        node.iter_child_nodes = met.__iter__
    return met if isinstance(node, _HOLDERS) and not isinstance(node, _SOUGHT) else [node]

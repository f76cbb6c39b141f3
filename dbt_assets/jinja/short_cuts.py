"""Compiles calls and `return` to plain Python. Large packages make tens of millions of them."""

from collections.abc import Iterator
from keyword import iskeyword
from typing import Any

from jinja2 import nodes
from jinja2.compiler import Frame

from dbt_assets.jinja.blocks import ENTRY_POINT
from dbt_assets.jinja.compiler import LeanGenerator
from dbt_assets.jinja.limits import CountingGenerator


class ShortCutGenerator(CountingGenerator, LeanGenerator):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._returns: set[int] = set()  # the ids of statements that stand for `return(value)`

    def enter_frame(self, frame: Frame) -> None:
        """A variable that a piece of a template sets starts with what earlier pieces gave it."""
        super().enter_frame(frame)
        for name in sorted(frame.symbols.stores - {ENTRY_POINT}) if frame.rootlevel else ():
            variable = frame.symbols.ref(name)
            self.writeline(f"{variable} = context.vars.get({name!r}, {variable})")

    def visit_Call(self, node: nodes.Call, frame: Frame, forward_caller: bool = False) -> None:
        """Have the sandbox approve the function, and then call it directly."""
        has_reserved_name = any(iskeyword(argument.key) for argument in node.kwargs)
        if forward_caller or has_reserved_name or node.dyn_args or node.dyn_kwargs:
            super().visit_Call(node, frame, forward_caller=forward_caller)
            return
        if isinstance(node.node, nodes.Getattr):
            self.write("context.approved_method(")
            self.visit(node.node.node, frame)
            self.write(f", {node.node.attr!r})(")
        else:
            self.write("context.approved(")
            self.visit(node.node, frame)
            self.write(")(")
        for argument in (*node.args, *node.kwargs):
            self.visit(argument, frame)
            self.write(", ")
        self.write(")")

    def visit_Template(self, node: nodes.Template, frame: Frame | None = None) -> None:
        for macro in node.body:
            if isinstance(macro, nodes.Macro) and macro.name == ENTRY_POINT:
                macro.body = list(self._with_returns(macro.body))
                if self._returns.intersection(map(id, macro.body)):  # so its text is never used
                    macro.body = list(self._with_returns(macro.body, keeps_text=False))
        super().visit_Template(node, frame)

    def visit_ExprStmt(self, node: nodes.ExprStmt, frame: Frame) -> None:
        self.newline(node)
        self.write("return " if id(node) in self._returns else "")
        self.visit(node.node, frame)

    def _with_returns(
        self, body: list[nodes.Node], keeps_text: bool = True
    ) -> Iterator[nodes.Node]:
        """Find each `return` in the macro's own Python function. Others raise `Return`."""
        for statement in body:
            unreached: list[nodes.Expr] = []
            if isinstance(statement, nodes.If):
                for branch in (statement, *statement.elif_):
                    branch.body = list(self._with_returns(branch.body, keeps_text))
                statement.else_ = list(self._with_returns(statement.else_, keeps_text))
            elif isinstance(statement, nodes.For) and not statement.recursive:
                statement.body = list(self._with_returns(statement.body, keeps_text))
            elif isinstance(statement, nodes.ExprStmt):
                statement = self._as_return(statement.node) or statement
            elif isinstance(statement, nodes.Output):
                if not keeps_text and all(type(n) is nodes.TemplateData for n in statement.nodes):
                    continue
                for at, part in enumerate(statement.nodes):
                    if returning := self._as_return(part):
                        if before := statement.nodes[:at]:
                            yield nodes.Output(before, lineno=statement.lineno)
                        unreached = statement.nodes[at + 1 :]
                        statement = returning
                        break
            yield statement
            # A macro takes `kwargs`, `varargs` or a `caller` if it names them, even past its end.
            if kept := [part for part in unreached if type(part) is not nodes.TemplateData]:
                yield nodes.Output(kept, lineno=statement.lineno)

    def _as_return(self, call: nodes.Node) -> nodes.ExprStmt | None:
        if not (isinstance(call, nodes.Call) and call.node == nodes.Name("return", "load")):
            return None
        if len(call.args) != 1 or call.kwargs or call.dyn_args or call.dyn_kwargs:
            return None
        self._returns.add(id(statement := nodes.ExprStmt(call.args[0], lineno=call.lineno)))
        return statement

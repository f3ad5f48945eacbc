"""Follows values through the statements of one file, until there is nothing new to learn."""

import ast
from collections import Counter

from . import models
from .calls import Calls
from .expressions import Function, Verdicts, imported
from .results import annotated, instance_of
from .values import (
    FIXED,
    UNKNOWN,
    Call,
    Origin,
    Value,
    any_of,
    concatenate,
    either,
    element,
    named,
)

# Bounds the work on a body that keeps feeding itself.
MAX_VISITS = 12


class Statements(Calls):
    def __init__(self, package: str) -> None:
        """`package` is where relative imports lead."""
        super().__init__()
        self._package = package

    def find(self, body: list[ast.stmt]) -> Verdicts:
        self.bodies.append((ast.Module(body, []), self.scope))
        self.facts.outdated.add(0)
        found: dict[int, Verdicts] = {}
        visits: Counter[int] = Counter()
        while self.facts.outdated:
            for number in sorted(self.facts.outdated):
                self.facts.outdated.discard(number)
                visits[number] += 1
                if visits[number] <= MAX_VISITS:
                    found[number] = self._visit(number)
        return {at: verdict for some in found.values() for at, verdict in some.items()}

    def _visit(self, number: int) -> Verdicts:
        node, self.scope = self.bodies[number]
        self.facts.reader, self.verdicts, self.scope.variables = number, {}, {}
        if not isinstance(node, ast.Module):
            self._bind_parameters(node)
        if isinstance(node, ast.Lambda):
            self.give_back(self.value(node.body))
        else:
            self._block(node.body)
        return self.verdicts

    def _block(self, body: list[ast.stmt]) -> None:
        for node in body:
            self._statement(node)

    def _statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Assign(targets, source):
                value = self.value(source)
                for target in targets:
                    self._bind(target, source, value)
            case ast.AnnAssign(target, annotation, given):
                value = self.value(given) if given else UNKNOWN
                if self.scope.is_class:  # A field's default, which any caller may replace.
                    value = either(value, UNKNOWN)
                names = value.names | self._instance(annotation).names
                self.assign(target, value._replace(names=names))
            case ast.AugAssign(target, _, source):
                self.assign(target, concatenate(self.value(target), self.value(source)))
            case ast.Return(ast.expr() as source):
                self.give_back(self.value(source))
            case ast.Import() | ast.ImportFrom():
                self._import(node)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self._function(node)
            case ast.ClassDef():
                self._class(node)
            case ast.If(test, body, otherwise):
                self.value(test)
                self._branches([body, otherwise])
            case ast.For() | ast.AsyncFor() | ast.While():
                self._loop(node)
            case ast.With(items, body) | ast.AsyncWith(items, body):
                for item in items:
                    value = self.value(item.context_expr)
                    if item.optional_vars:
                        self._bind(item.optional_vars, item.context_expr, value)
                self._block(body)
            case ast.Try() | ast.TryStar():
                self._try(node)
            case ast.Match():
                self._match(node)
            case ast.Global(names) | ast.Nonlocal(names):
                if scopes := self.scope.enclosing():
                    owner = scopes[-1 if isinstance(node, ast.Global) else 0]
                    self.scope.outer.update(dict.fromkeys(names, owner))
            case _:
                for child in ast.iter_child_nodes(node):
                    if isinstance(child, ast.expr):
                        self.value(child)

    def _bind(self, target: ast.expr, source: ast.expr, value: Value) -> None:
        self.assign(target, value)
        match source:
            case ast.Call(ast.Name("open"), [path, *_]) | ast.Call(ast.Attribute(path, "open")):
                self.scope.opened[models.spelling(target)] = path

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            if isinstance(node, ast.Import):
                top = alias.name.partition(".")[0]
                self.scope.bind(alias.asname or top, imported(alias.name if alias.asname else top))
                continue
            module = ".".join(filter(None, [self._package if node.level else "", node.module]))
            if alias.name == "*":
                self.facts.add("*", imported(module))
            else:
                self.scope.bind(alias.asname or alias.name, imported(f"{module}.{alias.name}"))

    def _function(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        for part in [*node.decorator_list, *node.args.defaults, *node.args.kw_defaults]:
            if part:
                self.value(part)
        value = self.define(node, node.name)
        name = f"{self.scope.name}.{node.name}"
        bases = self.facts.get(f"bases {self.scope.name}") or UNKNOWN
        if models.is_tool(node, bases.names):
            self.facts.add(f"tool {name}", FIXED)
        if _is_decorated(node, "property"):
            value = self.facts.get(f"result {name}") or UNKNOWN
        self.scope.bind(node.name, value)

    def _class(self, node: ast.ClassDef) -> None:
        for part in [*node.decorator_list, *(keyword.value for keyword in node.keywords)]:
            self.value(part)
        outside, inside = self.scope, self.scope.child(node.name, is_class=True)
        self.facts.add(f"bases {inside.name}", UNKNOWN)
        for base in node.bases:
            value = self.value(base.value if isinstance(base, ast.Subscript) else base)
            self.facts.add(f"bases {inside.name}", value)
            self.judge(base, Call(value, [], {}))
        self.scope = inside
        self._block(node.body)
        self.scope = outside
        outside.bind(node.name, named(inside.name))

    def _bind_parameters(self, function: Function) -> None:
        scope, signature = self.scope, function.args
        positional = [*signature.posonlyargs, *signature.args]
        in_class = scope.parent if scope.parent and scope.parent.is_class else None
        if in_class and positional and not _is_decorated(function, "staticmethod"):
            scope.bind(positional.pop(0).arg, named(f"{in_class.name}()"))
        keys = {one: [one.arg, str(index)] for index, one in enumerate(positional)}
        keys |= {one: [one.arg] for one in signature.kwonlyargs}
        if signature.vararg:
            keys[signature.vararg] = [str(len(positional) + index) for index in range(4)]
        if signature.kwarg:
            keys[signature.kwarg] = []
        for parameter, spellings in keys.items():
            scope.bind(parameter.arg, self._parameter(parameter, spellings))

    def _parameter(self, parameter: ast.arg, keys: list[str]) -> Value:
        function = self.scope.name
        declared = self._instance(parameter.annotation)
        if declared == FIXED:
            return declared
        if self.facts.get(f"tool {function}"):
            what = f"the tool's argument {parameter.arg}"
            return declared._replace(origin=Origin(False, parameter.lineno, what))
        known = [self.facts.get(f"argument {function} {key}") for key in [*keys, "**"]]
        value = any_of([one for one in known if one] or [UNKNOWN])
        value = value._replace(names=value.names | declared.names)
        return self.hinted(parameter.arg, value, parameter.lineno)

    def _instance(self, annotation: ast.expr | None) -> Value:
        return instance_of(any_of([self.value(node) for node in annotated(annotation)]))

    def _branches(self, bodies: list[list[ast.stmt]]) -> None:
        before, ends = self.scope.variables, []
        for body in bodies:
            self.scope.variables = dict(before)
            self._block(body)
            if not (body and isinstance(body[-1], ast.Return | ast.Raise)):
                ends.append(self.scope.variables)
        self.scope.variables = ends.pop() if ends else before
        for variables in ends:
            self.scope.merge(variables)

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While) -> None:
        # What one round leaves for the next comes from the visit before.
        key = f"loop {node.lineno}"
        for name in self.scope.variables:
            if carried := self.facts.get(f"{key} {name}"):
                self.scope.merge({name: carried})
        if isinstance(node, ast.While):
            self.value(node.test)
        else:
            self.assign(node.target, element(self.value(node.iter)))
        before = dict(self.scope.variables)
        self._block(node.body)
        for name, value in self.scope.variables.items():
            if value is not before.get(name, value):
                self.facts.add(f"{key} {name}", value)
        self.scope.merge(before)
        self._block(node.orelse)

    def _try(self, node: ast.Try | ast.TryStar) -> None:
        before = dict(self.scope.variables)
        self._block(node.body)
        if node.handlers:
            self.scope.merge(before)
        for handler in node.handlers:
            if handler.name:
                self.scope.bind(handler.name, UNKNOWN)
        self._branches([node.orelse, *(handler.body for handler in node.handlers)])
        self._block(node.finalbody)

    def _match(self, node: ast.Match) -> None:
        subject = self.value(node.subject).content()
        for case in node.cases:
            for pattern in ast.walk(case.pattern):
                if isinstance(pattern, ast.MatchAs | ast.MatchStar) and pattern.name:
                    self.scope.bind(pattern.name, subject)
            if case.guard:
                self.value(case.guard)
        self._branches([[], *(case.body for case in node.cases)])


def _is_decorated(function: Function, name: str) -> bool:
    decorators = [] if isinstance(function, ast.Lambda) else function.decorator_list
    return name in map(models.spelling, decorators)

"""Works out what expressions may hold. Nothing is run."""

import ast
from abc import ABC, abstractmethod

from . import models, sinks
from .results import part_of
from .rules import Verdict
from .scopes import FILE, Facts, Scope
from .values import (
    FIXED,
    MAX_ITEMS,
    UNKNOWN,
    Freedom,
    Origin,
    Value,
    any_of,
    concatenate,
    either,
    element,
    last_part,
    literal,
    mix,
    named,
    sequence,
)

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
Verdicts = dict[tuple[int, int], Verdict]  # By line and column.


class Expressions(ABC):
    def __init__(self) -> None:
        self.facts = Facts()
        self.scope = Scope(self.facts)
        self.verdicts: Verdicts = {}
        # The module, then each function. One waits until the code around it has bound its names.
        self.bodies: list[tuple[ast.Module | Function, Scope]] = []
        self._defined: set[Function] = set()

    def value(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant(constant):
                return self._constant(constant)
            case ast.Name(name):
                return self.scope.read(name)
            case ast.Attribute(owner, name):
                return self._as_reply(node, self.attribute(self.value(owner), name))
            case ast.Call():
                return self.call(node)
            case ast.Subscript(owner, ast.Slice() as bounds):
                self.value(bounds)
                return self.value(owner).content()
            case ast.Subscript(owner, key):
                return self._as_reply(node, self._subscript(self.value(owner), self.value(key)))
            case ast.List(items) | ast.Tuple(items) | ast.Set(items):
                return sequence(self.spread(items))
            case ast.Dict([]):  # To be filled, perhaps out of sight.
                return UNKNOWN
            case ast.Dict():
                return self._dict(node)
            case ast.BinOp(left, ast.BitOr(), right):  # As in `prompt | llm`.
                return either(self.value(left), self.value(right))
            case ast.BinOp(left, ast.Add(), right):
                return concatenate(self.value(left), self.value(right))
            case ast.BinOp(left, _, right):
                return concatenate(self.value(left).flat(), self.value(right).flat())
            case ast.JoinedStr(parts) if parts:
                values = [self.value(part) for part in parts]
                return mix(values)._replace(texts=values[0].texts)
            case ast.FormattedValue(inner) | ast.Await(inner):
                return self.value(inner)
            case ast.BoolOp(_, choices):
                return any_of([self.value(choice) for choice in choices])
            case ast.IfExp(test, one, other):
                self.value(test)
                return either(self.value(one), self.value(other))
            case ast.NamedExpr(target, inner):
                value = self.value(inner)
                self.assign(target, value)
                return value
            case ast.Lambda():
                return self.define(node, f"<lambda {node.lineno}:{node.col_offset}>")
            case ast.ListComp(item, loops) | ast.SetComp(item, loops):
                return self._comprehension([item], loops)
            case ast.GeneratorExp(item, loops):
                return self._comprehension([item], loops)
            case ast.DictComp():
                return self._comprehension([node.key, node.value], node.generators)
            case ast.Yield(ast.expr() as inner) | ast.YieldFrom(inner):
                self.give_back(self.value(inner).content())
                return UNKNOWN
        children = ast.iter_child_nodes(node)
        whole = mix([self.value(child) for child in children if isinstance(child, ast.expr)])
        return FIXED if isinstance(node, ast.Compare) else whole

    def assign(self, target: ast.expr, value: Value) -> None:
        match target:
            case ast.Name(name):
                self.scope.bind(name, self.hinted(name, value, target.lineno))
            case ast.Attribute(owner, name):
                classes = _own_classes(self.value(owner))
                for own in classes:
                    self.facts.add(f"{own}.{name}", value)
                if not classes and value.origin:
                    self.facts.add(f"set {self.scope.name} {models.spelling(target)}", value)
            case ast.Subscript(owner, key):
                self.value(key)
                before = self.value(owner)
                self.change(owner, either(before.flat(), value.flat()))
            case ast.Tuple(targets) | ast.List(targets):
                paired = len(targets) == len(value.items)
                for index, inner in enumerate(targets):
                    self.assign(inner, value.items[index] if paired else value.content())
            case ast.Starred(inner):
                self.assign(inner, value.content())

    def attribute(self, owner: Value, name: str) -> Value:
        if own := self._member(owner, name):
            return either(own, owner.content()) if owner.origin else own
        if not owner.names:
            return owner.content()
        value = imported(*(f"{known}.{name}" for known in owner.names))
        return value._replace(origin=owner.origin)

    def define(self, function: Function, name: str) -> Value:
        scope = self.scope.child(name)
        if function not in self._defined:
            self._defined.add(function)
            self.facts.outdated.add(len(self.bodies))
            self.bodies.append((function, scope))
        return named(scope.name)

    def give_back(self, value: Value) -> None:
        # What came in through a parameter is added at each call, from that call's arguments.
        if value.origin and value.origin.passed:
            value = UNKNOWN
        self.facts.add(f"result {self.scope.name}", value)

    def hinted(self, name: str, value: Value, line: int) -> Value:
        if value.freedom is Freedom.FREE and not value.origin and models.is_reply_name(name):
            return value._replace(origin=Origin(False, line, f"the name {name}"))
        return value

    @abstractmethod
    def call(self, node: ast.Call) -> Value: ...

    def _constant(self, constant: object) -> Value:
        if isinstance(constant, str):
            value = literal(constant)
            written = self.facts.get("written")
            if written and written.texts & {*map(file_name, constant.split())}:
                return value._replace(origin=written.origin)
            return value
        return literal(str(constant)) if constant in (None, False, True) else FIXED

    def _as_reply(self, node: ast.expr, value: Value) -> Value:
        if value.origin:
            return value
        written = models.spelling(node)
        if models.is_reply_part(written):
            return Value(origin=Origin(False, node.lineno, written))
        stored = self.facts.get(f"set {self.scope.name} {written}")
        return stored or self.hinted(last_part(written), value, node.lineno)

    def _subscript(self, owner: Value, key: Value) -> Value:
        if "sys.modules" in owner.names:
            return imported(*key.texts)
        if owner.names & {"builtins.__builtins__", "builtins.__dict__"}:
            return imported(*(f"builtins.{text}" for text in key.texts))
        return part_of(owner, key)

    def _member(self, owner: Value, name: str) -> Value | None:
        """Of a class in this file, or of one that it derives from."""
        classes = _own_classes(owner)
        for own in classes:
            if member := self.facts.get(f"{own}.{name}"):
                return member
            bases = self.facts.get(f"bases {own}") or UNKNOWN
            classes += [base for base in _own_classes(bases) if base not in classes]
        return None

    def spread(self, nodes: list[ast.expr]) -> list[Value]:
        values: list[Value] = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                inner = self.value(node.value)
                values += inner.items or [inner.content()]
            else:
                values.append(self.value(node))
        return values

    def _dict(self, node: ast.Dict) -> Value:
        keys = [self.value(key) if key else FIXED for key in node.keys]
        values = [self.value(value).flat() for value in node.values]
        fields = [
            (key.value, value)
            for key, value in zip(node.keys, values, strict=True)
            if isinstance(key, ast.Constant) and isinstance(key.value, str)
        ]
        return mix([*keys, *values])._replace(fields=tuple(fields[:MAX_ITEMS]))

    def _comprehension(self, results: list[ast.expr], loops: list[ast.comprehension]) -> Value:
        outside = self.scope
        # Its variables are its own, and must not hide a built-in from the code after it.
        self.scope = outside.child("<loop>")
        self.scope.variables = dict(outside.variables)
        for loop in loops:
            self.assign(loop.target, element(self.value(loop.iter)))
            self.spread(loop.ifs)
        value = mix(self.spread(results))
        self.scope = outside
        return value

    def change(self, target: ast.expr, value: Value) -> None:
        if isinstance(target, ast.Name):
            self.scope.change(target.id, value)
        elif isinstance(target, ast.Attribute):
            self.assign(target, value)


def imported(*names: str) -> Value:
    """Something of another module."""
    if "sys.executable" in names:
        return literal("python")
    if names and all(last_part(name).isupper() and "()" not in name for name in names):
        return named(*names)._replace(freedom=Freedom.FIXED)
    return named(*map(sinks.canonical, names))


def _own_classes(value: Value) -> list[str]:
    return sorted(name.removesuffix("()") for name in value.names if name.startswith(FILE))


def file_name(path: str) -> str:
    return path.rpartition("/")[2]

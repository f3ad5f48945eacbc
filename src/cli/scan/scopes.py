"""Names and what they hold: in order within one body of code, and in any order between bodies."""

import ast
from collections import defaultdict
from dataclasses import dataclass, field

from .sinks import canonical
from .values import FIXED, UNKNOWN, Value, either, named

FILE = "<file>"  # Starts the name of all that the scanned file defines.

Variables = dict[str, Value]


class Facts:
    """What bodies of code, known by their numbers, tell each other. An entry only ever widens.

    | Key                 | Holds                                                  |
    | SCOPE.NAME          | All that is ever bound to a variable or an attribute   |
    | changed SCOPE.NAME  | The part of that which other scopes put there          |
    | set SCOPE PATH      | A model's output, put into a foreign object            |
    | argument FUNCTION N | What is passed at that position, or by that keyword    |
    | result FUNCTION     | What it returns                                        |
    | tool FUNCTION       | Present if a model calls it                            |
    | bases CLASS         | What it derives from                                   |
    | loop LINE NAME      | What one round leaves in a variable for the next       |
    | written             | The names of files to which a model's output is saved  |
    | *                   | The modules from which everything is imported          |
    """

    def __init__(self) -> None:
        self._values: Variables = {}
        self._readers: defaultdict[str, set[int]] = defaultdict(set)
        self.reader = 0
        self.outdated: set[int] = set()  # Those that have read an entry which then changed.

    def get(self, key: str) -> Value | None:
        self._readers[key].add(self.reader)
        return self._values.get(key)

    def add(self, key: str, value: Value) -> None:
        known = self._values.get(key)
        self._values[key] = widened = either(known, value) if known else value
        if widened != known:
            self.outdated.update(self._readers.pop(key, ()))


@dataclass
class Scope:
    facts: Facts
    name: str = FILE
    parent: "Scope | None" = None
    is_class: bool = False
    variables: Variables = field(default_factory=dict)
    # Names that `global` and `nonlocal` hand to another scope.
    outer: dict[str, "Scope"] = field(default_factory=dict)
    # The path that each file object was opened with.
    opened: dict[str, ast.expr] = field(default_factory=dict)

    def child(self, name: str, *, is_class: bool = False) -> "Scope":
        return Scope(self.facts, f"{self.name}.{name}", self, is_class)

    def enclosing(self) -> list["Scope"]:
        """Those whose names it sees, innermost first."""
        scopes, scope = [], self.parent
        while scope:
            if not scope.is_class:
                scopes.append(scope)
            scope = scope.parent
        return scopes

    def read(self, name: str) -> Value:
        if value := self.variables.get(name):
            changed = self.facts.get(f"changed {self.name}.{name}")
            return either(value, changed) if changed else value
        for scope in self.enclosing():
            if value := self.facts.get(f"{scope.name}.{name}"):
                return value
        if changed := self.facts.get(f"changed {FILE}.{name}"):
            return changed
        if name in ("__file__", "__name__") or name.isupper():
            return FIXED
        starred = self.facts.get("*") or UNKNOWN
        return named(*(canonical(f"{module}.{name}") for module in ["builtins", *starred.names]))

    def bind(self, name: str, value: Value) -> None:
        owner = self.outer.get(name, self)
        self.variables[name] = value
        owner.remember(name, value, from_outside=owner is not self)

    def change(self, name: str, value: Value) -> None:
        """For an object that is changed in place, whichever scope names it."""
        if name in self.variables:
            self.bind(name, value)
            return
        for scope in self.enclosing():
            if self.facts.get(f"{scope.name}.{name}"):
                scope.remember(name, value, from_outside=True)
                return

    def remember(self, name: str, value: Value, *, from_outside: bool) -> None:
        self.facts.add(f"{self.name}.{name}", value)
        if from_outside:
            self.facts.add(f"changed {self.name}.{name}", value)

    def merge(self, other: Variables) -> None:
        """Control may also have come here with those variables."""
        for name, value in other.items():
            known = self.variables.get(name)
            if known is not value:
                self.variables[name] = either(known, value) if known else value

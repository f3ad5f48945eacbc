"""Judges calls, and carries values into the functions, containers and files that they reach."""

import ast

from . import executors, models, sinks
from .expressions import Expressions, file_name
from .results import result_of
from .scopes import FILE
from .values import (
    FIXED,
    UNKNOWN,
    Call,
    Freedom,
    Origin,
    Value,
    any_of,
    concatenate,
    either,
    element,
    last_part,
    mix,
    named,
    sequence,
)

# Functions that call one of their arguments with those after it, and that argument's position.
_FORWARDERS = {"to_thread": 0, "submit": 0, "partial": 0, "map": 0, "run_in_executor": 1}
_ADDERS = {"append", "extend", "insert", "add", "update", "put", "setdefault"}
_WRITERS = {"write", "writelines", "write_text", "write_bytes"}


class Calls(Expressions):
    def call(self, node: ast.Call) -> Value:
        written = models.spelling(node.func)
        method = last_part(written)
        receiver = None
        if isinstance(node.func, ast.Attribute):
            receiver = self.value(node.func.value)
            function = self.attribute(receiver, node.func.attr)
        else:
            function = self.value(node.func)
        call = Call(function, self.spread(node.args), self._keywords(node))

        if "builtins.getattr" in function.names and len(call.arguments) > 1:
            owner, name = call.arguments[:2]
            return any_of([self.attribute(owner, text) for text in sorted(name.texts)] or [UNKNOWN])
        self._offer_tools(node, call, written)
        if isinstance(node.func, ast.Attribute) and receiver:
            self._fill(node.func.value, receiver, method, call)
        if forwarded := _forwarded(call, method, receiver):
            call = forwarded
            if method == "partial":
                if call.arguments:
                    self.judge(node, call)
                return call.function
        self.judge(node, call)
        result = self._call_own(call) or result_of(call, method, receiver)
        if models.asks_model(written, call.function):
            return Value(origin=Origin(False, node.lineno, f"{written}()"))
        return result

    def judge(self, node: ast.expr, call: Call) -> None:
        for name in sorted(call.function.names):
            if verdict := sinks.judge(name, call) or executors.judge(name, call):
                self.verdicts[node.lineno, node.col_offset] = verdict
                return

    def _keywords(self, node: ast.Call) -> dict[str, Value]:
        keywords = {}
        for keyword in node.keywords:
            value = self.value(keyword.value)
            if keyword.arg:
                keywords[keyword.arg] = value
            else:
                keywords.update(value.fields or {"**": value})
        return keywords

    def _call_own(self, call: Call) -> Value | None:
        """Hands the arguments to a function or a class of this file, and gives its result."""
        results = []
        given = {str(index): value for index, value in enumerate(call.arguments)} | call.keywords
        for name in sorted(call.function.names):
            if not name.startswith(FILE) or "()" in name:
                continue
            is_class = self.facts.get(f"bases {name}") is not None
            function = f"{name}.__init__" if is_class else name
            for key, value in given.items():
                if value.origin:
                    value = value._replace(origin=value.origin._replace(passed=True))
                    self.facts.add(f"argument {function} {key}", value)
                elif value.names:
                    self.facts.add(f"argument {function} {key}", named(*value.names))
            results.append(named(f"{name}()") if is_class else self.facts.get(f"result {name}"))
        if not results:
            return None
        result = any_of([known or UNKNOWN for known in results])
        if result.freedom is Freedom.FIXED or result.origin:
            return result
        origin = mix(given.values()).origin
        return Value(result.freedom, origin, result.names) if origin else result

    def _offer_tools(self, node: ast.Call, call: Call, written: str) -> None:
        offered = [call.keywords["tools"]] if "tools" in call.keywords else []
        if models.makes_tool(written):
            offered += [*call.arguments, *call.keywords.values()]
        for value in offered:
            for name in value.names | element(value).names:
                self.facts.add(f"tool {name}", FIXED)
                if name in sinks.SINKS:
                    chosen = Value(origin=Origin(False, node.lineno, "a tool's argument"))
                    self.judge(node, Call(named(name), [chosen], {}))

    def _fill(self, owner: ast.expr, before: Value, method: str, call: Call) -> None:
        """Notes what a method puts into a list, a dict or a file."""
        if not call.arguments:
            return
        added = call.arguments[-1]
        if method in ("append", "extend"):
            more = sequence([added]) if method == "append" else added
            self.change(owner, concatenate(before, more)._replace(names=before.names))
        elif method in _ADDERS:
            self.change(owner, either(before, added.content()))
        elif method in _WRITERS and added.origin:
            # The file's path then stands for the code in it.
            path = self.scope.opened.get(models.spelling(owner), owner)
            if isinstance(path, ast.Call) and path.args:  # As in Path(name) and open(name).
                path = path.args[0]
            known = self.value(path)
            self.change(owner, before._replace(origin=added.origin))
            self.change(path, known._replace(origin=added.origin))
            if isinstance(path, ast.Constant):
                texts = frozenset(map(file_name, known.texts))
                self.facts.add("written", Value(origin=added.origin, texts=texts))


def _forwarded(call: Call, method: str, receiver: Value | None) -> Call | None:
    """The call that this one makes for its caller."""
    if method in ("Thread", "Process") and "target" in call.keywords:
        return Call(call.keywords["target"], [*call.keywords.get("args", FIXED).items], {})
    if "default_factory" in call.keywords:
        return Call(call.keywords["default_factory"], [], {})
    if method in ("apply", "map") and receiver and len(call.arguments) == 1:
        return Call(call.arguments[0], [receiver.content()], {})
    position = _FORWARDERS.get(method)
    if position is None or len(call.arguments) <= position or not call.arguments[position].names:
        return None
    return Call(call.arguments[position], call.arguments[position + 1 :], call.keywords)

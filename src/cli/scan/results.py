"""What a call returns, if its function is not one of the scanned file's own."""

import ast

from .sinks import canonical
from .values import (
    FIXED,
    Call,
    Freedom,
    Value,
    any_of,
    element,
    last_part,
    mix,
    named,
    sequence,
)

_NUMBERS = {f"builtins.{name}" for name in ("int", "float", "bool", "len", "round", "hash")}
_IMPORTS = {"builtins.__import__", "importlib.import_module"}
# These return their first argument, for all that matters here.
_SAME = {
    *(f"builtins.{name}" for name in ("str", "list", "tuple", "compile")),
    "ast.parse",
    "os.fspath",
    "shlex.split",
    "shutil.which",
    "textwrap.dedent",
}
# These make a constant of constants.
_PURE = ("os.path.", "pathlib.Path", "builtins.repr", "builtins.sorted", "builtins.range")
_READS = {"open", "read", "read_text", "read_bytes", "readlines", "glob", "rglob", "iterdir"}


def result_of(call: Call, method: str, receiver: Value | None) -> Value:
    names = call.function.names
    given = [*call.arguments, *call.keywords.values()]
    first = call.arguments[0] if call.arguments else FIXED
    if names & _NUMBERS:
        return FIXED
    if names & _SAME:
        return first
    if names & _IMPORTS and first.texts:
        return named(*map(canonical, first.texts))
    if names & {"shlex.quote", "pipes.quote", "shlex.join"}:
        texts = first.items[0].texts if first.items else first.texts
        return Value(min(first.freedom, Freedom.QUOTED), first.origin, texts=texts)
    if "builtins.dict" in names and not call.arguments:
        fields = tuple((key, value.flat()) for key, value in call.keywords.items())
        return mix(given)._replace(fields=fields)
    if any(name.startswith(_PURE) for name in names) and method not in _READS:
        return mix([*given, receiver] if receiver and not receiver.names else given)
    if receiver and method not in _READS and (result := _of_method(method, receiver, given)):
        return result
    made = named(*(f"{name}()" for name in names))
    return made._replace(origin=mix([call.function, *given]).origin)


def _of_method(method: str, receiver: Value, given: list[Value]) -> Value | None:
    """For the methods of strings, lists and dicts."""
    if receiver.names:
        return None
    if method in ("get", "pop"):
        # A key only chooses among what is there.
        return any_of([part_of(receiver, given[0] if given else FIXED), *given[1:]])
    if method == "join" and given and given[0].items:
        return mix([receiver, *given])._replace(texts=given[0].items[0].texts)
    if method == "copy":
        return receiver
    result = mix([receiver, *given])._replace(texts=receiver.texts)
    if method == "split" and receiver.texts and not given:
        # The literal start is the program, and all else may be any of its arguments.
        return sequence([FIXED._replace(texts=receiver.texts), result.content()])
    return result


def part_of(container: Value, key: Value) -> Value:
    if key.freedom is Freedom.FIXED and len(key.texts) == 1:
        (text,) = key.texts
        if known := dict(container.fields).get(text):
            return known
        if text == "0" and container.items:
            return container.items[0]
    return element(container)


def annotated(annotation: ast.expr | None) -> list[ast.expr]:
    """The classes that an annotation allows, as in `Shell | None`."""
    match annotation:
        case ast.BinOp(left, ast.BitOr(), right):
            return [*annotated(left), *annotated(right)]
        case ast.Subscript(ast.Name("Optional"), inner):
            return annotated(inner)
        case ast.Name() | ast.Attribute():
            return [annotation]
    return []


def instance_of(classes: Value) -> Value:
    if classes.names and classes.names <= _NUMBERS:
        return FIXED
    foreign = [name for name in classes.names if name != f"builtins.{last_part(name)}"]
    return named(*(f"{name}()" for name in foreign))

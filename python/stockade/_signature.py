"""Reads a callable's interface from its signature and docstring."""

import contextlib
import dataclasses
import enum
import functools
import inspect
from collections.abc import Callable
from inspect import Parameter
from pathlib import PurePath
from typing import Any, NamedTuple

from ._annotations import (
    annotate,
    default_of,
    is_pydantic_field,
    is_pydantic_model,
    resolve,
    shape_of,
    with_definitions,
)
from ._docstrings import split_docstring
from ._errors import PolicyError
from ._shape import ANY, NO_DEFAULT, Members, Schema

Invoke = Callable[[dict[str, Any]], object]


class Interface(NamedTuple):
    name: str
    description: str
    parameters: Schema
    returns: Schema
    invoke: Invoke
    is_async: bool


def read_callable(function: Callable[..., object], *, has_schema: bool = False) -> Interface:
    # What a partial binds is the host's business, and often a secret: it is neither shown nor open
    # to change.
    inner: Any = function
    bound: set[str] = set()
    while isinstance(inner, functools.partial):
        bound.update(inner.keywords)
        inner = inner.func
    is_object = not inspect.isroutine(inner) and not hasattr(inner, "__name__")
    code = inner.__call__ if is_object else inner
    name = getattr(function, "__name__", None) or getattr(inner, "__name__", type(inner).__name__)
    docstring = code.__doc__ if inspect.ismethod(code) and code.__doc__ else inner.__doc__
    description, notes = split_docstring(docstring)
    is_async = inspect.iscoroutinefunction(code)
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError, NameError) as error:
        if not has_schema:
            raise PolicyError(
                f"the signature of {name} cannot be read ({error}); wrap it in a function, or "
                "pass stockade.Tool(function, schema=...)"
            ) from None
        return Interface(name, description, {}, {}, lambda values: function(**values), is_async)

    names = _names_in_scope(code)
    parameters = [each for each in signature.parameters.values() if each.name not in bound]
    members = Members()
    for parameter in parameters:
        _add_parameter(members, parameter, names, notes.get(parameter.name))
    returns = ANY
    if signature.return_annotation is not signature.empty and not inspect.isclass(inner):
        returns = shape_of(resolve(signature.return_annotation, names))
    invoke = _invoker(function, parameters, members, bound)
    takes, gives = with_definitions(members.schema()), with_definitions(returns.schema)
    return Interface(name, description, takes, gives, invoke, is_async)


def _names_in_scope(function: Any) -> dict[str, Any]:
    function = inspect.unwrap(function.__init__ if inspect.isclass(function) else function)
    names: dict[str, Any] = getattr(function, "__globals__", {})
    if getattr(function, "__closure__", None):
        names = dict(names)
        for name, cell in zip(function.__code__.co_freevars, function.__closure__, strict=True):
            with contextlib.suppress(ValueError):  # The variable has no value yet.
                names[name] = cell.cell_contents
    return names


def _annotation_of(parameter: Parameter, names: dict[str, Any]) -> Any:
    annotation = Any
    if parameter.annotation is not parameter.empty:
        annotation = resolve(parameter.annotation, names)
    # The gate hands such a default back as a plain value, from which it must be rebuilt.
    kind = type(parameter.default)
    is_rebuilt = issubclass(kind, enum.Enum | PurePath) or dataclasses.is_dataclass(kind)
    return kind if annotation is Any and (is_rebuilt or is_pydantic_model(kind)) else annotation


def _add_parameter(
    members: Members, parameter: Parameter, names: dict[str, Any], note: str | None
) -> None:
    annotation = _annotation_of(parameter, names)
    if parameter.kind is Parameter.VAR_KEYWORD:
        members.others = shape_of(annotation)
        return
    default = NO_DEFAULT if parameter.default is parameter.empty else parameter.default
    required = default is NO_DEFAULT
    if parameter.kind is Parameter.VAR_POSITIONAL:
        annotation, default, required = list[annotation], [], False  # type: ignore[valid-type]
    shape = shape_of(annotation)
    if note and "description" not in shape.schema:
        shape = shape.stating(description=note)
    if is_pydantic_field(default):
        shape, required = annotate(shape, [default]), default.is_required()
        default = default_of(default)
    members.add(parameter.name, shape, required=required, default=default)


def _invoker(
    function: Callable[..., object], parameters: list[Parameter], members: Members, bound: set[str]
) -> Invoke:
    rest = next((each.name for each in parameters if each.kind is Parameter.VAR_POSITIONAL), None)
    last_kind = Parameter.POSITIONAL_ONLY if rest is None else Parameter.POSITIONAL_OR_KEYWORD
    positional = [each for each in parameters if each.kind <= last_kind]
    fields = {each.name: each.default for each in parameters if is_pydantic_field(each.default)}
    if members.is_plain and not (positional or rest or bound or fields):
        return lambda arguments: function(**arguments)

    def invoke(arguments: dict[str, Any]) -> object:
        for name in bound & arguments.keys():
            raise TypeError(f"{name} cannot be passed")
        members.convert_arguments(arguments)
        for name, field in fields.items():
            if name not in arguments:
                arguments[name] = field.get_default(call_default_factory=True)
        values = [arguments.pop(each.name, each.default) for each in positional]
        for each, value in zip(positional, values, strict=True):
            if value is Parameter.empty:
                raise TypeError(f"{each.name} is missing")
        if rest is not None:
            values += arguments.pop(rest, ())
        return function(*values, **arguments)

    return invoke

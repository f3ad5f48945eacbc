"""A pickler that takes more kinds of object than the standard one, and gives up on none."""

from __future__ import annotations

import contextlib
import copyreg
import enum
import functools
import importlib
import io
import pickle
import sys
import types
from collections.abc import Callable
from typing import Any

from ..imports import import_safely
from .classes import reduce_class
from .functions import Sources, reduce_cell, reduce_function
from .parts import Missing, Reduction, Step, is_importable, with_steps

_PROTOCOL = 4
_HEAP_TYPE = 1 << 9
_IMMUTABLE_TYPE = 1 << 8
# Pickle knows these, though they have no name in `builtins`.
_SINGLETONS_TYPES = (type(None), type(...), type(NotImplemented))
_TYPES_BY_NAME = {id(value): name for name, value in vars(types).items() if type(value) is type}


def dump(steps: list[Step], file: Any) -> None:
    _Pickler(file).dump(steps)


class _Pickler(pickle.Pickler):
    def __init__(self, file: Any) -> None:
        super().__init__(file, _PROTOCOL)
        self._sources = Sources()

    def reducer_override(self, item: Any) -> Any:
        try:
            return self._reduce(item)
        except Exception:
            return Missing, ()

    def _reduce(self, item: Any) -> Any:
        kind = type(item)
        if kind is Step:
            return item.reduction
        if kind is types.FunctionType:
            if is_importable(item):
                return NotImplemented
            return _reduce_decorated(item) or reduce_function(item, self._sources)
        if issubclass(kind, type):
            return _reduce_type(item)
        if issubclass(kind, types.ModuleType):
            return _reduce_module(item)
        special = _REDUCERS.get(kind) or _reducer_by_name(kind) or copyreg.dispatch_table.get(kind)
        reduction = special(item) if special else _reduce_object(item)
        if not isinstance(reduction, str):
            return reduction
        if is_importable(item, reduction):
            return reduction
        # Pickle searches all modules for one that does not name its own, such as numpy's functions.
        if getattr(item, "__module__", None) is None:
            pickle.dumps(item, _PROTOCOL)
            return reduction
        raise LookupError("it has no name in a module")


def _reduce_object(item: Any) -> Any:
    if issubclass(type(item), io.IOBase):
        for name in ("stdin", "stdout", "stderr"):
            if item is getattr(sys, f"__{name}__"):
                return getattr, (sys, name)
        # The file's content comes along, even though this object may not.
        with contextlib.suppress(ValueError):
            item.flush()
    # An exception is otherwise made by calling its class, with what may not be its arguments.
    kind: Any = type(item)
    if kind.__reduce__ is BaseException.__reduce__ and not is_importable(kind):
        return _make_exception, (kind,), {**vars(item), "args": item.args}
    return item.__reduce_ex__(_PROTOCOL)


def _make_exception(kind: type[BaseException]) -> BaseException:
    return kind.__new__(kind)


def _reduce_type(cls: Any) -> Any:
    # Before Python 3.11 it had no other name.
    if cls is enum.EnumMeta:
        return getattr, (enum, "EnumMeta")
    if cls in _SINGLETONS_TYPES or is_importable(cls):
        return NotImplemented
    if id(cls) in _TYPES_BY_NAME:
        return getattr, (types, _TYPES_BY_NAME[id(cls)])
    if not cls.__flags__ & _HEAP_TYPE or cls.__flags__ & _IMMUTABLE_TYPE:
        raise LookupError("the class was written in C, and has no name in a module")
    return reduce_class(cls)


def _reduce_module(module: types.ModuleType) -> Reduction:
    name = module.__name__
    if sys.modules.get(name) is not module:
        raise LookupError("the module was not imported")
    # `import a.b` binds only `a`.
    parts = [n for n in list(sys.modules) if n.startswith(f"{name}.") and "._" not in n]
    return _import, (name, parts)


def _import(name: str, parts: list[str]) -> types.ModuleType:
    module = importlib.import_module(name)
    for part in parts:
        with contextlib.suppress(Exception):
            importlib.import_module(part)
    return module


def _reduce_decorated(function: Any) -> Reduction | None:
    """The standard library's wrappers have no source here, and other code in other versions."""
    maker = function.__globals__.get("__name__")
    if maker == "contextlib":
        for decorator in (contextlib.contextmanager, contextlib.asynccontextmanager):
            if function.__code__ is decorator(function).__code__:
                return decorator, (function.__wrapped__,)
    if maker == "functools" and hasattr(function, "registry"):
        steps = (Step(_register, function, *entry) for entry in function.registry.items())
        return with_steps((functools.singledispatch, (function.__wrapped__,)), *steps)
    return None


def _register(dispatcher: Any, kind: type, function: Any) -> None:
    dispatcher.register(kind, function)


def _reduce_cached(function: Any) -> Any:
    if is_importable(function):
        return function.__qualname__
    return _make_cached, (function.__wrapped__, function.cache_parameters())


def _make_cached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def _reduce_method(method: Any) -> Any:
    owner = method.__self__
    # `from random import choice` must go on following `random.seed`.
    if owner is getattr(sys.modules.get("random"), "_inst", ...):
        return getattr, (sys.modules["random"], method.__name__)
    if owner is getattr(sys.modules.get("numpy.random.mtrand"), "_rand", ...):
        return getattr, (sys.modules["numpy.random"], method.__name__)
    # A method of the code's own may be read before its class has been given it.
    function = getattr(method, "__func__", None)
    if isinstance(function, types.FunctionType) and not is_importable(function):
        return types.MethodType, (function, owner)
    return method.__reduce__()


def _reduce_type_variable(variable: Any) -> Any:
    if is_importable(variable, variable.__name__):
        return variable.__name__
    options = {
        "bound": variable.__bound__,
        "covariant": variable.__covariant__,
        "contravariant": variable.__contravariant__,
    }
    constraints = getattr(variable, "__constraints__", ())
    return _make_typing, (type(variable).__name__, (variable.__name__, *constraints), options)


def _make_typing(kind: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    made = getattr(import_safely("typing"), kind)(*arguments, **options)
    made.__module__ = "__main__"
    return made


def _reduce_count(counter: Any) -> Reduction:
    # Since Python 3.14 its text is the only way to its state.
    words = repr(counter).partition("(")[2][:-1].split(",")
    return type(counter), tuple(map(import_safely("ast").literal_eval, map(str.strip, words)))


def _reducer_by_name(kind: type) -> Callable[[Any], Any] | None:
    return _REDUCERS_BY_NAME.get((kind.__module__, kind.__name__))


_REDUCERS: dict[type, Callable[[Any], Any]] = {
    types.CellType: reduce_cell,
    types.MethodType: _reduce_method,
    types.BuiltinFunctionType: _reduce_method,
    types.MappingProxyType: lambda proxy: (types.MappingProxyType, (dict(proxy),)),
    classmethod: lambda method: (classmethod, (method.__func__,)),
    staticmethod: lambda method: (staticmethod, (method.__func__,)),
    property: lambda item: (property, (item.fget, item.fset, item.fdel, item.__doc__)),
    functools._lru_cache_wrapper: _reduce_cached,
    functools.cached_property: lambda item: (type(item), (item.func,), {"attrname": item.attrname}),
}
_REDUCERS_BY_NAME: dict[tuple[str, str], Callable[[Any], Any]] = {
    ("dataclasses", "_MISSING_TYPE"): lambda _: (getattr, (sys.modules["dataclasses"], "MISSING")),
    ("itertools", "count"): _reduce_count,
    ("os", "_Environ"): lambda _: (getattr, (sys.modules["os"], "environ")),
    ("typing", "ParamSpec"): _reduce_type_variable,
    ("typing", "TypeVar"): _reduce_type_variable,
    ("typing", "NewType"): lambda item: (
        _make_typing,
        ("NewType", (item.__name__, item.__supertype__), {}),
    ),
}

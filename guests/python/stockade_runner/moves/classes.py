"""Pickles a class by value: an empty one is made, and then given the attributes as they are now.

So neither its body, nor its decorators, nor a metaclass or `__init_subclass__` of the code's runs
again. What the standard library generates differs between versions, and is generated anew.
"""

from __future__ import annotations

import sys
from functools import partial
from types import FunctionType, GetSetDescriptorType, MemberDescriptorType
from typing import Any

from .. import sources
from ..imports import import_safely
from .parts import (
    Reduction,
    Step,
    annotations_of,
    is_importable,
    postponed,
    restored,
    with_steps,
)

_MADE_WITH_THE_CLASS = """
    __annotate__ __annotate_func__ __annotations__ __annotations_cache__ __classdictcell__
    __dataclass_fields__ __dataclass_params__ __dict__ __firstlineno__
    __non_callable_proto_members__ __orig_bases__ __parameters__ __protocol_attrs__ __slotnames__
    __slots__ __static_attributes__ __type_params__ __weakref__ _abc_impl _is_protocol
"""
_SKIPPED = frozenset(_MADE_WITH_THE_CLASS.split())
_GENERATORS = ("collections", "dataclasses", "enum", "reprlib", "typing")
_DATACLASS_OPTIONS = ("init", "repr", "eq", "order", "unsafe_hash", "frozen")
_FIELD_OPTIONS = ("default", "default_factory", "init", "repr", "hash", "compare", "kw_only")
_METHODS = (FunctionType, classmethod, staticmethod, property)


def reduce_class(cls: Any) -> Reduction:
    own = vars(cls)
    attributes = {
        name: value
        for name, value in own.items()
        if name not in _SKIPPED
        and not isinstance(value, (GetSetDescriptorType, MemberDescriptorType))
    }
    header = {name: own[name] for name in ("__orig_bases__", "__slots__") if name in own}
    header.update(__module__=cls.__module__, __qualname__=cls.__qualname__)
    annotations = annotations_of(cls)
    make: Reduction = _make_class, (type(cls), cls.__name__, cls.__bases__, header)
    steps: list[Step] = []
    is_generated = True
    if isinstance(cls, getattr(sys.modules.get("enum"), "EnumMeta", ())):
        make, steps, attributes = _reduce_enum(cls, header, attributes)
    elif cls.__bases__[0] is tuple and "_field_defaults" in own:
        make = _make_named_tuple, (cls.__name__, cls._fields, list(cls._field_defaults.values()))
        attributes = {k: v for k, v in attributes.items() if k not in cls._fields}
    elif type(cls).__name__ == "_TypedDictMeta":
        make = _make_typed_dict, (cls.__name__,)
    elif "__dataclass_params__" in own:
        steps = [_reduce_dataclass(cls, annotations)]
        if own.get("__hash__", ...) is None:
            del attributes["__hash__"]
            steps.append(Step(setattr, cls, "__hash__", None))
    else:
        is_generated = bool(getattr(cls, "_is_protocol", False))
    if is_generated:
        attributes = {k: v for k, v in attributes.items() if not _is_generated(k, v)}
    # Instances among the other attributes may need the methods, such as `__hash__`.
    methods = {k: v for k, v in attributes.items() if isinstance(v, _METHODS)}
    others = {k: v for k, v in attributes.items() if k not in methods}
    return with_steps(
        make,
        Step(_fill, cls, methods),
        *steps,
        Step(_annotate, cls, cls.__qualname__, annotations),
        Step(_fill, cls, others),
    )


def _is_generated(name: str, value: Any) -> bool:
    function = getattr(value, "__func__", value)
    # These two belong to a frozen dataclass with slots, and work in any version that has them.
    if not isinstance(function, FunctionType) or name in ("__getstate__", "__setstate__"):
        return False
    filename = function.__code__.co_filename
    if filename.startswith("<") and not filename.startswith("<frozen "):
        return sources.text_of(filename) is None
    return function.__globals__.get("__name__") in _GENERATORS


def _make_class(meta: Any, name: str, bases: tuple[type, ...], header: dict[str, Any]) -> Any:
    library: Any = next(filter(is_importable, meta.__mro__))
    namespace = library.__prepare__(name, bases)
    for key, value in header.items():
        namespace[key] = value
    cls = library.__new__(meta, name, bases, namespace)
    library.__init__(cls, name, bases, namespace)
    return cls


def _fill(cls: type, attributes: dict[str, Any]) -> None:
    for name, value in attributes.items():
        assign = partial(_setter(cls), cls, name, value)
        if name == "__init_subclass__":
            postponed.append(assign)
        else:
            assign()


def _setter(cls: type) -> Any:
    """Passes over the `__setattr__` of a metaclass written in Python."""
    setters = (vars(meta).get("__setattr__") for meta in type(cls).__mro__)
    return next(s for s in setters if s is not None and not isinstance(s, FunctionType))


def _annotate(cls: type, qualified_name: str, annotations: dict[str, Any]) -> None:
    _fill(cls, {"__qualname__": qualified_name})
    if annotations:
        _fill(cls, {"__annotations__": restored(annotations)})


def _make_named_tuple(name: str, fields: tuple[str, ...], defaults: list[Any]) -> Any:
    return import_safely("collections").namedtuple(name, fields, defaults=defaults, rename=True)


def _make_typed_dict(name: str) -> Any:
    return import_safely("typing").TypedDict(name, {})


def _reduce_enum(
    cls: Any, header: dict[str, Any], attributes: dict[str, Any]
) -> tuple[Reduction, list[Step], dict[str, Any]]:
    members = cls.__members__
    if issubclass(cls, (int, float, str, bytes)) and not all(
        cls._member_type_.__eq__(member, member._value_) is True for member in members.values()
    ):
        raise LookupError("its members are more than their values")
    values = {name: member._value_ for name, member in members.items()}
    make = _make_class, (type(cls), cls.__name__, cls.__bases__, {**header, **values})
    extras = {
        name: {k: v for k, v in vars(member).items() if not _is_reserved(k)}
        for name, member in members.items()
    }
    kept = {
        name: value
        for name, value in attributes.items()
        if name not in members
        and name not in ("__new__", "__new_member__", "_new_member_")
        and (not _is_reserved(name) or isinstance(getattr(value, "__func__", value), FunctionType))
    }
    return make, [Step(_fill_members, cls, extras)], kept


def _is_reserved(name: str) -> bool:
    return name.startswith("_") and name.endswith("_")


def _fill_members(cls: Any, extras: dict[str, dict[str, Any]]) -> None:
    for name, attributes in extras.items():
        vars(cls[name]).update(attributes)


def _reduce_dataclass(cls: Any, annotations: dict[str, Any]) -> Step:
    dataclasses = sys.modules["dataclasses"]
    fields = {}
    for name, field in cls.__dataclass_fields__.items():
        if name in annotations and field._field_type is not dataclasses._FIELD_CLASSVAR:
            options = {key: getattr(field, key, dataclasses.MISSING) for key in _FIELD_OPTIONS}
            options = {k: v for k, v in options.items() if v is not dataclasses.MISSING}
            if not options.get("kw_only"):  # Python 3.9 does not know it.
                options.pop("kw_only", None)
            options["metadata"] = dict(field.metadata)
            fields[name] = field._field_type is dataclasses._FIELD_INITVAR, options
    chosen = {name: getattr(cls.__dataclass_params__, name) for name in _DATACLASS_OPTIONS}
    return Step(_make_dataclass, cls, chosen, fields, annotations)


def _make_dataclass(
    cls: Any, options: dict[str, bool], fields: dict[str, Any], annotations: dict[str, Any]
) -> None:
    # A class that its own base refers to is filled twice.
    if "__dataclass_params__" in vars(cls):
        return
    dataclasses = import_safely("dataclasses")
    slots = {name: vars(cls)[name] for name in fields if name in vars(cls)}
    types = restored(annotations)
    cls.__annotations__ = {
        name: dataclasses.InitVar if is_argument else types[name]
        for name, (is_argument, _) in fields.items()
    }
    _fill(cls, {name: dataclasses.field(**given) for name, (_, given) in fields.items()})
    dataclasses.dataclass(cls, **options)
    _fill(cls, slots)

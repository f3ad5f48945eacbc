"""The shapes of types that have no parts.

JavaScript has no decimal, date or time span, so each of those also takes a form that it does have.
"""

import sys
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import PurePath
from typing import Any

from ._shape import NULL, Members, Shape, any_of, exactly, expect, union

_INTEGER = exactly({"type": "integer"}, int)


def _to_int(value: Any) -> int:
    if type(value) is float and value.is_integer():
        return int(value)
    return int(expect(value, int))


def _to_float(value: Any) -> Any:
    if type(value) is not Decimal:
        return expect(value, float, int)
    if _to_decimal(float(value)) != value:
        raise ValueError("no float equals this decimal; pass a float")
    return float(value)


def _to_decimal(value: Any) -> Decimal:
    # Never from text, which the gate's rules for numbers would not recognise.
    return Decimal(repr(value) if type(value) is float else expect(value, Decimal, int))


def _from_text(format: str, read: Callable[[str], object], *, one_spelling: bool) -> Shape:
    def convert(value: Any) -> object:
        result = read(expect(value, str))
        # Otherwise a second spelling would slip past a rule such as `not_in`.
        if one_spelling and str(result) != value:
            raise ValueError(f"write it as {str(result)!r}")
        return result

    return Shape({"type": "string", "format": format}, convert)


def _clock_reading(kind: type[datetime] | type[time], format: str) -> Shape:
    def read(text: str) -> object:
        return kind.fromisoformat(text.replace("Z", "+00:00"))

    tagged = exactly({"x-type": kind.__name__}, kind)
    return union([tagged, _from_text(format, read, one_spelling=False)])


def _time_span() -> Shape:
    parts = Members()
    for name in ("days", "seconds", "microseconds"):
        parts.add(name, _INTEGER, required=False)
    from_object = Shape(parts.schema(), lambda value: timedelta(**parts.convert(value)))
    return union([exactly({"x-type": "timedelta"}, timedelta), from_object])


_SHAPES: dict[type, Shape] = {
    type(None): NULL,
    str: exactly({"type": "string"}, str),
    bool: exactly({"type": "boolean"}, bool),
    int: Shape({"type": "integer"}, _to_int),
    float: Shape({"type": "number"}, _to_float),
    bytes: exactly({"x-type": "bytes"}, bytes),
    bytearray: Shape({"x-type": "bytes"}, lambda value: bytearray(expect(value, bytes))),
    Decimal: Shape(any_of({"x-type": "decimal"}, {"type": "number"}), _to_decimal),
    date: union(
        [
            exactly({"x-type": "date"}, date),
            _from_text("date", date.fromisoformat, one_spelling=True),
        ]
    ),
    datetime: _clock_reading(datetime, "date-time"),
    time: _clock_reading(time, "time"),
    timedelta: _time_span(),
}


def scalar_shape(kind: type) -> Shape | None:
    if kind in _SHAPES:
        return _SHAPES[kind]
    if issubclass(kind, PurePath):
        return _from_text("path", kind, one_spelling=True)
    if kind is getattr(sys.modules.get("uuid"), "UUID", None):
        return _from_text("uuid", kind, one_spelling=True)
    return None

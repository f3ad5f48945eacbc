"""The codec of docs/values.md, with what it needs to know of numpy and pandas."""

from __future__ import annotations

import sys
from json.encoder import encode_basestring_ascii as _quote

from . import values
from .values import _SCALARS, decode, parse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__all__ = ["decode", "encode_arguments", "encode_result", "parse"]


def _replace(value: Any) -> Any:
    library = type(value).__module__
    if library == "numpy":
        # A long double has more digits than a float, and timedelta64 only passes for an integer.
        if isinstance(value, sys.modules["numpy"].generic) and value.dtype.kind in "biuf":
            return value.item() if value.itemsize <= 8 else NotImplemented
    elif str(library).startswith("pandas") and _only_passes_for_a_time(value):
        return values.Opaque(repr(value))
    return NotImplemented


def _only_passes_for_a_time(value: Any) -> bool:
    kind = type(value).__name__
    return bool(
        kind == "NaTType"
        or (kind == "Timestamp" and value.nanosecond)
        or (kind == "Timedelta" and value.nanoseconds)
    )


def _encode(value: object) -> str:
    return values.encode(value, hook=_replace)


def encode_arguments(args: tuple[Any, ...], kwargs: dict[str, Any]) -> bytes:
    named = []
    for key, value in kwargs.items():
        named.append(f"{_quote(key)}:{_SCALARS.get(type(value), _encode)(value)}")
    positional = ",".join([_SCALARS.get(type(v), _encode)(v) for v in args]) if args else ""
    return f'{{"args":[{positional}],"kwargs":{{{",".join(named)}}}}}'.encode()


def encode_result(value: object) -> bytes:
    return values.encode(value, lenient=True, hook=_replace).encode()

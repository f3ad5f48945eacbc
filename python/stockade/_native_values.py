"""Lets the host's dataclasses, models, enums and the like cross the wall as plain values."""

from __future__ import annotations

import os
import sys
from collections import deque
from collections.abc import Mapping, MappingView

from ._values import encode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def encode_native(value: object) -> str:
    """Raises TypeError or ValueError for what cannot cross."""
    return encode(value, hook=_as_plain)


def _is_instance(value: object, module: str, name: str) -> bool:
    """Imports nothing: a module that was never imported has no instances."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _as_plain(value: Any) -> Any:
    kind = type(value)
    if _is_instance(value, "enum", "Enum"):
        return value.value
    if hasattr(kind, "__dataclass_fields__"):
        from dataclasses import fields

        return {field.name: getattr(value, field.name) for field in fields(value)}
    if _is_instance(value, "pydantic.main", "BaseModel"):
        return value.model_dump(by_alias=True)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if _is_instance(value, "uuid", "UUID"):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, MappingView | deque | range):
        return list(value)  # type: ignore[arg-type]
    if _is_instance(value, "numpy", "ndarray") or _is_instance(value, "numpy", "generic"):
        return value.tolist()
    return NotImplemented

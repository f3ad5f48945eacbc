"""Carries `__main__` to another interpreter, which may be of another version.

It all goes in one pickle, so that what was shared stays shared. Functions and classes go by value,
and no statement of the code's runs again. An object that cannot be pickled, or unpickled, becomes
a `Missing`; each variable that leads to one is then dropped, and named.
"""

from __future__ import annotations

import contextlib
import functools
import os
from types import CodeType, FunctionType, ModuleType
from typing import IO, Any

from .. import sources
from . import settings
from .parts import Step, main_globals, reachable
from .reading import bind, load
from .writing import dump

__all__ = ["load", "pack", "pack_definitions", "unpack"]

_MODULES_OWN = {
    *vars(ModuleType("")),
    *("__annotate__", "__annotations__", "__builtins__", "__conditional_annotations__"),
    "__warningregistry__",
}


def pack(path: str, given_variables: dict[str, str]) -> list[str]:
    """Returns the names that are already known to stay behind."""
    try:
        with open(path, "wb") as file:
            return _write(file, _variables(), settings.steps(given_variables))
    except BaseException:
        with contextlib.suppress(OSError):
            os.remove(path)
        raise


def unpack(path: str) -> list[str]:
    with open(path, "rb") as file:
        os.remove(path)
        return load(file)


def pack_definitions(file: IO[bytes]) -> None:
    """Writes the functions and classes, and only those other variables that their code names."""
    variables = _variables()
    wanted = {name: value for name, value in variables.items() if _is_definition(value)}
    seen: set[int] = set()
    pending = list(wanted.values())
    while pending:
        for item in reachable(pending.pop(), seen):
            if isinstance(item, FunctionType) and item.__globals__ is main_globals():
                for name in (_names_in(item.__code__) & variables.keys()) - wanted.keys():
                    wanted[name] = variables[name]
                    pending.append(variables[name])
    _write(file, {name: value for name, value in variables.items() if name in wanted}, [])


def _variables() -> dict[str, Any]:
    items = list(main_globals().items())
    return {name: value for name, value in items if type(name) is str and name not in _MODULES_OWN}


def _is_definition(value: object) -> bool:
    return issubclass(type(value), (FunctionType, type, functools._lru_cache_wrapper))


def _names_in(code: CodeType) -> set[str]:
    nested = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*map(_names_in, nested))


def _write(file: IO[bytes], variables: dict[str, Any], first: list[Step]) -> list[str]:
    def rank(name: str) -> int:
        # An object's `__setstate__` or `__hash__` may need the imports and the definitions.
        value = variables[name]
        return 0 if isinstance(value, ModuleType) else 1 if _is_definition(value) else 2

    first = [Step(sources.number_from, sources.count()), *first]
    steps = {name: Step(bind, name, variables[name]) for name in sorted(variables, key=rank)}
    left: list[str] = []
    try:
        dump([*first, *steps.values()], file)
    except OSError:
        raise
    except Exception:
        # One of them is too deep or too large, which only shows once it is half written.
        left = [name for name, step in steps.items() if not _can_dump(step)]
        file.seek(0)
        file.truncate()
        dump([*first, *(step for name, step in steps.items() if name not in left)], file)
    return left


class _Nowhere:
    def write(self, data: bytes) -> None:
        pass


def _can_dump(step: Step) -> bool:
    try:
        dump([step], _Nowhere())
    except Exception:
        return False
    return True

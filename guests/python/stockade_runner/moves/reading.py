"""Reads a move's pickle into `__main__`, leaving out what this interpreter cannot rebuild."""

from __future__ import annotations

import gc
import pickle
from collections.abc import Callable
from typing import IO, Any

from .parts import Missing, damaged, is_whole, main_globals, postponed

_bound: dict[str, object] = {}


def bind(name: str, value: object) -> None:
    main_globals()[name] = _bound[name] = value


def load(file: IO[bytes]) -> list[str]:
    """Returns the names of the variables that did not come whole."""
    try:
        pickle.load(file)
    except (Exception, SystemExit):
        file.seek(0)
        postponed.clear()
        _TolerantUnpickler(file).load()
    for step in postponed:
        step()
    sound: set[int] = set()
    left = [name for name, value in _bound.items() if not is_whole(value, sound)]
    for name in left:
        main_globals().pop(name, None)
    for record in (_bound, damaged, postponed):
        record.clear()
    # A class that was made twice would linger among its bases' subclasses.
    gc.collect()
    return left


def _tolerant(opcode: bytes, operands: int | None, *, builds: bool) -> Callable[[Any], None]:
    """Wraps an instruction that takes so many operands, or else all since the last mark.

    It either builds an object of them, or adds them to the object below.
    """
    standard: Any = pickle._Unpickler.dispatch[opcode[0]]

    def execute(unpickler: Any) -> None:
        stack = unpickler.metastack[-1] if operands is None else unpickler.stack
        base = len(stack) - (operands or 0)
        try:
            standard(unpickler)
        except (Exception, SystemExit):
            stack[base:] = [Missing()] if builds else []
            if not builds:
                damaged[id(stack[-1])] = stack[-1]

    return execute


class _TolerantUnpickler(pickle._Unpickler):
    """Goes on after an object fails. It is much slower than the one written in C."""

    dispatch = {  # noqa: RUF012
        **pickle._Unpickler.dispatch,
        **{
            opcode[0]: _tolerant(opcode, operands, builds=builds)
            for opcode, operands, builds in (
                (pickle.STACK_GLOBAL, 2, True),
                (pickle.REDUCE, 2, True),
                (pickle.NEWOBJ, 2, True),
                (pickle.NEWOBJ_EX, 3, True),
                (pickle.FROZENSET, None, True),
                (pickle.BUILD, 1, False),
                (pickle.APPEND, 1, False),
                (pickle.APPENDS, None, False),
                (pickle.SETITEM, 2, False),
                (pickle.SETITEMS, None, False),
                (pickle.ADDITEMS, None, False),
            )
        },
    }

"""Remembers each run's text for as long as its functions exist, for tracebacks and `inspect`."""

from __future__ import annotations

import sys
from _weakref import ref

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
else:
    CodeType = type((lambda: None).__code__)

# The flags of coroutines and asynchronous generators.
ASYNC_FLAGS = 0x80 | 0x200
_FIRST_SWEEP = 1 << 20
_OVERHEAD = 500

# The names of the runs whose code has `await` or `async`.
asynchronous: set[str] = set()

_functions: dict[str, list[ref[CodeType]]] = {}
_runs = 0
_current = ""
_size = 0
_next_sweep = _FIRST_SWEEP
# Code may empty linecache; this is the lasting copy.
_entries: dict[str, tuple[int, None, list[str], str]] = {}


def add(text: str) -> str:
    """Returns the file name to compile the text under."""
    global _runs, _current
    _runs += 1
    _current = f"<run {_runs}>"
    remember(_current, text)
    return _current


def remember(filename: str, text: str) -> None:
    # Unlike `splitlines`, the compiler breaks lines at nothing but "\n".
    lines = [line + "\n" for line in text.split("\n")]
    _line_cache()[filename] = _entries[filename] = (len(text), None, lines, filename)


def text_of(filename: str) -> str | None:
    return "".join(_entries[filename][2])[:-1] if filename in _entries else None


def _line_cache() -> dict[str, object]:
    """Until something imports linecache, there is none to keep up."""
    return getattr(sys.modules.get("linecache"), "cache", {})


def note_compiled(code: CodeType, nested: bool = False) -> None:
    # Flags, unlike the text, cannot be misled by strings and comments.
    if code.co_flags & ASYNC_FLAGS:
        asynchronous.add(code.co_filename)
    if nested:
        _functions.setdefault(code.co_filename, []).append(ref(code))
    for constant in code.co_consts:
        if type(constant) is CodeType:
            note_compiled(constant, True)


def current() -> str:
    return _current


def count() -> int:
    return _runs


def number_from(runs: int) -> None:
    """Goes on as if there had been so many runs."""
    global _runs
    _runs = runs
    _sweep()


def restore_line_cache() -> None:
    _line_cache().update(_entries)


def release() -> None:
    """Call when the run has ended."""
    global _current, _size
    filename, _current = _current, ""
    if filename not in _functions:
        _forget(filename)
        return
    _size += _entries[filename][0] + _OVERHEAD
    if _size > _next_sweep:
        _sweep()


def _sweep() -> None:
    global _size, _next_sweep
    for filename, functions in list(_functions.items()):
        if all(function() is None for function in functions):
            del _functions[filename]
            _forget(filename)
    _size = sum(entry[0] + _OVERHEAD for entry in _entries.values())
    _next_sweep = _FIRST_SWEEP + 2 * _size


def _forget(filename: str) -> None:
    _entries.pop(filename, None)
    _line_cache().pop(filename, None)
    asynchronous.discard(filename)

"""Presents the host's tools as Python functions."""

from __future__ import annotations

import builtins
import sys

from . import lazy, sources
from .imports import import_safely
from .sources import ASYNC_FLAGS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The tools and their namespaces, by the names that code starts with.
roots: dict[str, Any] = {}

_keywords: set[str] = set()
_names: list[str] = []
# The descriptions stay unparsed until code asks for one.
_descriptions = b"[]"


class Denied(PermissionError):
    """The sandbox's policy does not allow this call."""

    __module__ = "builtins"


class ToolError(Exception):
    """The tool ran, and failed."""

    __module__ = "builtins"


class Namespace:
    """Holds the tools whose names start with the same word and a dot."""

    def __repr__(self) -> str:
        return f"<tools: {', '.join(vars(self))}>"


class Tool:
    def __init__(self, name: str) -> None:
        self.__name__ = self.__qualname__ = name
        self._encoded_name = name.encode()

    def _start_call(self, /, *args: Any, **kwargs: Any) -> Any:
        """Gives an awaitable, whoever calls. See `awaited_arguments`."""
        return lazy.calls.ToolCall(self._encoded_name, lazy.codec.encode_arguments(args, kwargs))

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        call = lazy.calls.ToolCall(self._encoded_name, lazy.codec.encode_arguments(args, kwargs))
        # The caller's own text decides, so a function behaves the same in every later run.
        if frame := sys._getframe().f_back:
            caller = frame.f_code
            if caller.co_flags & ASYNC_FLAGS or caller.co_filename in sources.asynchronous:
                return call
        return call.wait()

    def __get__(self, instance: object, owner: type | None = None) -> Tool:
        """Makes `help` and `inspect` take this for a function."""
        return self

    def __repr__(self) -> str:
        return f"<tool {self.__name__}>"

    @property
    def __doc__(self) -> Any:  # type: ignore[override]
        return get_tool_info(self.__name__).get("description")

    @property
    def __signature__(self) -> Any:
        inspect = import_safely("inspect")
        schema = get_tool_info(self.__name__).get("parameters") or {}
        parameters = [
            inspect.Parameter(
                identifier(name),
                inspect.Parameter.KEYWORD_ONLY,
                default=inspect.Parameter.empty
                if name in schema.get("required", ())
                else (details.get("default") if isinstance(details, dict) else None),
            )
            for name, details in schema.get("properties", {}).items()
        ]
        return inspect.Signature(parameters)


def identifier(word: str) -> str:
    if not word.isidentifier():
        word = "".join(letter if f"_{letter}".isidentifier() else "_" for letter in word)
    if not word.isidentifier():
        return f"_{word}"
    return f"{word}_" if word in _keywords else word


def _path(name: str) -> list[str]:
    return [identifier(word) for word in name.split(".")]


def install(names: list[str], descriptions: bytes, main_globals: dict[str, Any]) -> None:
    """Makes the tools built-ins, so that modules see them and `del` undoes shadowing one."""
    global _names, _descriptions
    _names, _descriptions = names, descriptions
    if not _keywords:
        _keywords.update(import_safely("keyword").kwlist)
    roots.clear()
    # The gate has refused names that collide.
    for name in names:
        path, scope = _path(name), roots
        for word in path[:-1]:
            scope = vars(scope.setdefault(word, Namespace()))
        scope[path[-1]] = Tool(name)
    for word, root in roots.items():
        # A tool called `open` must not replace the one that the standard library uses.
        (main_globals if hasattr(builtins, word) else vars(builtins))[word] = root


def list_tools() -> list[str]:
    """Returns the names of the tools."""
    return list(_names)


def get_tool_info(name: str | Tool) -> dict[str, Any]:
    """Returns a tool's `name`, `description`, and JSON Schemas for `parameters` and `returns`."""
    if isinstance(name, Tool):
        name = name.__name__
    described: list[dict[str, Any]] = lazy.codec.parse(_descriptions.decode())
    for info in described:
        if name in (info["name"], ".".join(_path(info["name"]))):
            return info
    raise KeyError(f"there is no tool named {name!r}: list_tools() gives their names")

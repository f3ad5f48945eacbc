"""Presents the host's tools as Python functions."""

import builtins
import inspect
import json
import keyword
import sys
from json.encoder import encode_basestring_ascii as _quote
from typing import Any

from . import sources
from .calls import ToolCall
from .sources import ASYNC_FLAGS
from .values import _SCALARS, encode

_names: list[str] = []
# The descriptions stay unparsed until code asks for one.
_descriptions = b"[]"


class Namespace:
    """Holds the tools whose names start with the same word and a dot."""

    def __repr__(self) -> str:
        return f"<tools: {', '.join(vars(self))}>"


class Tool:
    def __init__(self, name: str) -> None:
        self.__name__ = self.__qualname__ = name
        self._encoded_name = name.encode()

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        named = []
        for key, value in kwargs.items():
            named.append(f"{_quote(key)}:{_SCALARS.get(type(value), encode)(value)}")
        positional = ",".join([_SCALARS.get(type(v), encode)(v) for v in args]) if args else ""
        arguments = f'{{"args":[{positional}],"kwargs":{{{",".join(named)}}}}}'
        call = ToolCall(self._encoded_name, arguments.encode())
        # The caller's own text decides, so a function behaves the same in every later run.
        caller = sys._getframe(1).f_code
        if caller.co_flags & ASYNC_FLAGS or caller.co_filename in sources.asynchronous:
            return call
        return call.wait()

    def __get__(self, instance: object, owner: type | None = None) -> "Tool":
        """Makes `help` and `inspect` take this for a function."""
        return self

    def __repr__(self) -> str:
        return f"<tool {self.__name__}>"

    @property
    def __doc__(self) -> Any:  # type: ignore[override]
        return get_tool_info(self.__name__).get("description")

    @property
    def __signature__(self) -> inspect.Signature:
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
    word = "".join(letter if f"_{letter}".isidentifier() else "_" for letter in word)
    if not word.isidentifier():
        return f"_{word}"
    return f"{word}_" if keyword.iskeyword(word) else word


def _path(name: str) -> list[str]:
    return [
        word if word.isidentifier() and not keyword.iskeyword(word) else identifier(word)
        for word in name.split(".")
    ]


def install(names: list[str], descriptions: bytes, main_globals: dict[str, Any]) -> None:
    """Makes the tools built-ins, so that modules see them and `del` undoes shadowing one."""
    global _names, _descriptions
    _names, _descriptions = names, descriptions
    roots: dict[str, Any] = {}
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
    described: list[dict[str, Any]] = json.loads(_descriptions)
    for info in described:
        if name in (info["name"], ".".join(_path(info["name"]))):
            return info
    raise KeyError(f"there is no tool named {name!r}: list_tools() gives their names")

"""Calls a stand-in tool for `stockade selftest`.

A tool may be named `time` or `range`, so the names here start with an underscore.
"""

import builtins as _builtins
import contextlib as _contextlib
import typing as _typing


def _call_tool(tool: "_typing.Any", arguments: "dict[str, object]", times: "int") -> None:
    for _ in _builtins.range(times):
        with _contextlib.suppress(_builtins.PermissionError):
            tool(**arguments)

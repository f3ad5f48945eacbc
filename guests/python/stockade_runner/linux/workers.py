"""Gives the code's definitions to the processes that `spawn` and `forkserver` start.

Such a process would run the main script again to get them, and here there is none.
"""

from __future__ import annotations

import builtins
import io
import sys
from typing import Any

from .. import moves, tools
from .process import FOLDER

_START = """
import sys
sys.path[:] = [folder, *(entry for entry in sys.path if entry not in ("", "/workspace"))]
from stockade_runner.linux.workers import adopt
adopt(*arguments)
"""


class Definitions:
    """Unpickling this, in a new interpreter, fills that one's `__main__`."""

    def __reduce__(self) -> tuple[Any, ...]:
        state = io.BytesIO()
        moves.pack_definitions(state)
        arguments = (sys.path, tools.list_tools(), state.getvalue())
        return exec, (_START, {"folder": FOLDER, "arguments": arguments})


def adopt(path: list[str], tool_names: list[str], state: bytes) -> None:
    sys.path[:] = path
    sys.dont_write_bytecode = True
    # A call then fails with its reason, as it does in a fork.
    vars(builtins).update(Denied=tools.Denied, ToolError=tools.ToolError)
    tools.install(tool_names, b"[]", vars(sys.modules["__main__"]))
    moves.load(io.BytesIO(state))

"""Serves the tools in a Python file to the command line: `python -m stockade._tool_host FILE`.

Descriptor 3 is a socket, whose other end plays the supervisor's role of docs/protocols.md.
"""

from __future__ import annotations

import _socket
import importlib.machinery
import importlib.util
import inspect
import os
import signal
import sys
import traceback
from contextvars import copy_context
from pathlib import Path
from types import ModuleType

from ._calls import Caller, Dispatcher
from ._errors import StockadeError
from ._tool import Tool, as_tools, describe_tools
from ._wire import Wire, pack

_SOCKET = 3


def _import(path: Path) -> ModuleType:
    # As for a script, modules beside the file can be imported.
    sys.path.insert(0, str(path.parent))
    name = path.stem if path.stem not in sys.modules else "stockade_tools"
    loader = importlib.machinery.SourceFileLoader(name, str(path))
    spec = importlib.machinery.ModuleSpec(name, loader, origin=str(path))
    spec.has_location = True
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    # Compiled here, so that no __pycache__ appears beside the user's file.
    exec(loader.source_to_code(path.read_bytes(), str(path)), vars(module))
    return module


def _tools_of(module: ModuleType) -> list[Tool]:
    if hasattr(module, "TOOLS"):
        return as_tools(module.TOOLS)
    tools = [
        Tool(value, name=name)
        for name, value in vars(module).items()
        if not name.startswith("_")
        and inspect.isfunction(inspect.unwrap(value) if callable(value) else None)
        and value.__module__ == module.__name__
    ]
    if not tools:
        raise StockadeError("the file has no public function and no TOOLS list")
    return tools


def _explain(error: BaseException, path: Path) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == str(path)]
    place = f"{path}, line {lines[-1]}" if lines else str(path)
    return f"cannot load the tools in {place}: {type(error).__name__}: {error}"


def main() -> None:
    # Ctrl-C is for the command, which then closes the socket.
    signal.signal(signal.SIGINT, lambda *_: None)
    os.set_inheritable(_SOCKET, False)
    wire = Wire(_socket.socket(fileno=_SOCKET))
    path = Path(sys.argv[1]).absolute()
    tools: list[Tool] = []
    try:
        tools = _tools_of(_import(path))
        wire.send(pack('{"op":"tools"}', describe_tools(tools).encode()))
    except (Exception, SystemExit) as error:
        wire.send(pack('{"op":"failed"}', _explain(error, path).encode(errors="backslashreplace")))
    dispatcher, caller = Dispatcher(wire, tools, None), Caller(copy_context(), None)
    while True:
        try:
            head, body = wire.receive()
        except (EOFError, OSError):
            return
        if head.get("op") == "call":
            dispatcher.dispatch(caller, head, body)


if __name__ == "__main__":
    main()

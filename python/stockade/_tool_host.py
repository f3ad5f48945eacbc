"""Serves the tools in a Python file to the command line, which plays the supervisor's role."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import inspect
import sys
import traceback
from contextvars import copy_context
from pathlib import Path
from types import ModuleType

from ._calls import Caller, Dispatcher
from ._errors import StockadeError
from ._helper import Command
from ._tool import Tool, as_tools, describe_tools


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


def load_tools(path: Path) -> list[Tool]:
    path = path.absolute()
    try:
        tools = _tools_of(_import(path))
        describe_tools(tools)
    except (Exception, SystemExit) as error:
        raise StockadeError(_explain(error, path)) from None
    return tools


def main() -> None:
    command = Command()
    tools: list[Tool] = []
    try:
        tools = load_tools(Path(command.settings["tools"]))
        command.send({"op": "ready"}, describe_tools(tools))
    except StockadeError as error:
        command.send({"op": "failed"}, str(error))
    dispatcher, caller = Dispatcher(command.wire, tools, None), Caller(copy_context(), None)
    for head, body in command.packets():
        dispatcher.dispatch(caller, head, body)


if __name__ == "__main__":
    main()

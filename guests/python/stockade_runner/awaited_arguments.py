"""In code with no `await`, makes `asyncio.run(tool())` and its like start the call, not block."""

from __future__ import annotations

import ast

from . import tools

_TAKERS = ("create_task", "ensure_future", "gather", "run", "shield", "wait_for")


def mark(tree: ast.AST) -> None:
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and _takes_awaitables(node.func):
            for argument in node.args:
                _mark(argument)


def _takes_awaitables(function: ast.expr) -> bool:
    if not isinstance(function, ast.Attribute):
        return False
    if isinstance(function.value, ast.Name) and function.value.id == "asyncio":
        return function.attr in _TAKERS
    return function.attr == "run_until_complete"


def _mark(argument: ast.expr) -> None:
    if isinstance(argument, ast.Starred):
        _mark(argument.value)
    elif isinstance(argument, (ast.ListComp, ast.GeneratorExp)):
        _mark(argument.elt)
    elif isinstance(argument, ast.Call) and _names_a_tool(tool := argument.func):
        # The code may have given the name to a function of its own.
        lookup = ast.copy_location(ast.Name("getattr", ast.Load()), tool)
        method = ast.copy_location(ast.Constant("_start_call"), tool)
        argument.func = ast.copy_location(ast.Call(lookup, [tool, method, tool], []), tool)


def _names_a_tool(function: ast.expr) -> bool:
    while isinstance(function, ast.Attribute):
        function = function.value
    return isinstance(function, ast.Name) and function.id in tools.roots

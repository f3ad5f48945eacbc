"""Rewrites statements that hold a top-level `return` as a function whose variables are global."""

import ast
from collections.abc import Iterator

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)


def wrap_in_function(statements: list[ast.stmt], global_names: list[str]) -> ast.Module:
    futures = [statement for statement in statements if _is_future_import(statement)]
    body = [statement for statement in statements if not _is_future_import(statement)]
    if isinstance(last := body[-1], ast.Expr):
        body[-1] = ast.copy_location(ast.Return(last.value), last)
    awaits = any(map(_awaits, _top_level_nodes(body)))

    module = ast.parse("async def f(): pass" if awaits else "def f(): pass")
    function = module.body[0]
    assert isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef)
    function.name = "<module>"
    function.body = [ast.copy_location(ast.Global(global_names), function)] if global_names else []
    function.body += body
    _adapt(function)
    return ast.Module([*futures, function], [])


def _is_future_import(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.ImportFrom) and statement.module == "__future__"


def _top_level_nodes(statements: list[ast.stmt]) -> Iterator[ast.AST]:
    pending: list[ast.AST] = [*statements]
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, _SCOPES):
            pending += ast.iter_child_nodes(node)


def _awaits(node: ast.AST) -> bool:
    if isinstance(node, ast.comprehension):
        return bool(node.is_async)
    return isinstance(node, ast.Await | ast.AsyncFor | ast.AsyncWith)


def _adapt(function: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
    """Replaces the two things that a module may hold and such a function may not."""
    for node in [function, *_top_level_nodes(function.body)]:
        if isinstance(node, ast.AnnAssign):
            node.simple = 0  # As in `(x): int = 1`, which a global allows.
        if node is function or not isinstance(node, _SCOPES):
            for field in ("body", "orelse", "finalbody"):
                if isinstance(block := getattr(node, field, None), list):
                    block[:] = map(_without_star_import, block)


def _without_star_import(statement: ast.stmt) -> ast.stmt:
    if not isinstance(statement, ast.ImportFrom) or statement.names[0].name != "*":
        return statement
    call = f"__import__('builtins').exec({ast.unparse(statement)!r}, (lambda: 0).__globals__)"
    replacement = ast.parse(call).body[0]
    for node in ast.walk(replacement):
        ast.copy_location(node, statement)
    return replacement

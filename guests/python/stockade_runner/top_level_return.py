"""Rewrites statements that hold a top-level `return` as a function whose variables are global."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Iterator
from types import CodeType

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)
_OWN_LOCALS_FLAGS = 0x1 | 0x2
_GENERATOR_FLAGS = 0x20 | 0x200


def compile_returning(statements: list[ast.stmt], filename: str) -> CodeType:
    """Returns the code of a function, so that `return` leaves `try` and `with` as it should."""
    # A first compilation tells which names the function binds.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        draft = _function_code(_wrap_in_function(statements, []), filename)
    if draft.co_flags & _GENERATOR_FLAGS:
        raise SyntaxError("'yield' outside function")
    names = [name for name in draft.co_varnames + draft.co_cellvars if name.isidentifier()]
    code = _function_code(_wrap_in_function(statements, names), filename)
    # Then its `locals()` are the globals, which is where `exec` should put what it defines.
    return code.replace(co_flags=code.co_flags & ~_OWN_LOCALS_FLAGS)


def _function_code(module: ast.Module, filename: str) -> CodeType:
    constants = compile(module, filename, "exec", dont_inherit=True).co_consts
    [code] = [constant for constant in constants if isinstance(constant, CodeType)]
    return code


def _wrap_in_function(statements: list[ast.stmt], global_names: list[str]) -> ast.Module:
    futures = [statement for statement in statements if _is_future_import(statement)]
    body = [statement for statement in statements if not _is_future_import(statement)]
    if isinstance(last := body[-1], ast.Expr):
        body[-1] = ast.copy_location(ast.Return(last.value), last)
    awaits = any(map(_awaits, _top_level_nodes(body)))

    module = ast.parse("async def f(): pass" if awaits else "def f(): pass")
    function = module.body[0]
    assert isinstance(function, (ast.FunctionDef, ast.AsyncFunctionDef))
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
    return isinstance(node, (ast.Await, ast.AsyncFor, ast.AsyncWith))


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

"""Compiles a run's text into steps: code objects to evaluate in turn. The last gives the value."""

from __future__ import annotations

import _ast as ast
import sys

from . import lazy, tools

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

_FLAGS = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT


def compile_steps(text: str, filename: str) -> list[CodeType]:
    if "\0" in text:  # Older Pythons would raise a ValueError.
        raise SyntaxError("source code string cannot contain null bytes")
    # One expression or statement needs no syntax tree. Backslashes are left out, or a bad escape
    # could be warned of twice.
    if "\n" not in text.rstrip() and "\\" not in text and not _may_await_tools(text):
        for mode in ("eval",) if ";" in text else ("eval", "exec"):
            try:
                return [compile(text, filename, mode, _FLAGS, True)]
            except (SyntaxError, RecursionError, MemoryError):
                continue
    try:
        return _compile_statements(text, filename)
    except SyntaxError as error:
        # Errors that are found after parsing come without their line.
        if error.text is None and error.lineno:
            error.text = "".join(text.split("\n")[error.lineno - 1 : error.lineno]) + "\n"
        raise error from None
    except (RecursionError, MemoryError) as error:
        if isinstance(error, MemoryError) and not _is_parsers_limit(error):
            raise
        raise SyntaxError(
            "the code is nested too deeply to compile: split it into shorter expressions or blocks"
        ) from None


def _may_await_tools(text: str) -> bool:
    return bool(tools.roots) and ("asyncio." in text or "run_until_complete" in text)


def _is_parsers_limit(error: MemoryError) -> bool:
    # Older parsers give no reason.
    return "too complex" in str(error) or sys.version_info < (3, 12)


def _compile(tree: Any, filename: str, mode: str) -> CodeType:
    code: CodeType = compile(tree, filename, mode, _FLAGS, True)
    return code


def _compile_statements(text: str, filename: str) -> list[CodeType]:
    tree: Any = compile(text, filename, "exec", _FLAGS | ast.PyCF_ONLY_AST, True)
    if _may_await_tools(text):
        lazy.awaited_arguments.mark(tree)
    statements = tree.body
    try:
        if not statements or type(statements[-1]) is not ast.Expr:
            return [_compile(tree, filename, "exec")]
        return [
            _compile(ast.Module(statements[:-1], []), filename, "exec"),
            _compile(ast.Expression(statements[-1].value), filename, "eval"),
        ]
    except SyntaxError as error:
        if error.msg != "'return' outside function":
            raise
    return [lazy.top_level_return.compile_returning(statements, filename)]

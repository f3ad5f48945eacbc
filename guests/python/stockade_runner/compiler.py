"""Compiles a run's text into steps: code objects to evaluate in turn. The last gives the value."""

import ast
import linecache
import warnings
from types import CodeType
from typing import Any

from .top_level_return import wrap_in_function

_FLAGS = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
_GENERATOR_FLAGS = 0x20 | 0x200


def compile_steps(text: str, filename: str) -> list[CodeType]:
    # One expression needs no syntax tree. Backslashes are left out, or a bad escape could be
    # warned of twice.
    if "\n" not in text.rstrip() and "\\" not in text:
        try:
            return [compile(text, filename, "eval", _FLAGS, True)]
        except (SyntaxError, RecursionError, MemoryError):
            pass
    try:
        return _compile_statements(text, filename)
    except SyntaxError as error:
        # Errors that are found after parsing come without their line.
        if error.text is None and error.lineno:
            error.text = linecache.getline(filename, error.lineno)
        raise error from None
    except (RecursionError, MemoryError) as error:
        if isinstance(error, MemoryError) and "too complex" not in str(error):
            raise
        raise SyntaxError(
            "the code is nested too deeply to compile: split it into shorter expressions or blocks"
        ) from None


def _compile(tree: Any, filename: str, mode: str) -> CodeType:
    code: CodeType = compile(tree, filename, mode, _FLAGS, True)
    return code


def _compile_statements(text: str, filename: str) -> list[CodeType]:
    tree: Any = compile(text, filename, "exec", _FLAGS | ast.PyCF_ONLY_AST, True)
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
    return [_compile_returning(statements, filename)]


def _compile_returning(statements: list[ast.stmt], filename: str) -> CodeType:
    """Returns the code of a function, so that `return` leaves `try` and `with` as it should."""
    # A first compilation tells which names the function binds.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        draft = _function_code(wrap_in_function(statements, []), filename)
    if draft.co_flags & _GENERATOR_FLAGS:
        raise SyntaxError("'yield' outside function")
    names = [name for name in draft.co_varnames + draft.co_cellvars if name.isidentifier()]
    return _function_code(wrap_in_function(statements, names), filename)


def _function_code(module: ast.Module, filename: str) -> CodeType:
    [code] = [c for c in _compile(module, filename, "exec").co_consts if isinstance(c, CodeType)]
    return code

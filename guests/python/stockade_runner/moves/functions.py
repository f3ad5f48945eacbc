"""Pickles a function by value.

Bytecode suits only the same version of Python. For another, the function's syntax tree is compiled
alone, without its decorators and defaults: their results come as values.
"""

from __future__ import annotations
import __future__

import ast
import contextlib
import importlib.util
import linecache
import marshal
import sys
import warnings
from collections.abc import Iterator
from types import CellType, CodeType, FunctionType
from typing import Any

from .. import awaited_arguments, sources
from .parts import Reduction, Step, annotations_of, main_globals, restored, with_steps

_ATTRIBUTES = (
    "__defaults__",
    "__doc__",
    "__kwdefaults__",
    "__module__",
    "__name__",
    "__qualname__",
)
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_LAZY_ANNOTATIONS = __future__.annotations.compiler_flag


class Sources:
    """Reads each file, and describes each code object, once in a pickle."""

    def __init__(self) -> None:
        self._files: dict[str, tuple[Step | None, dict[tuple[str, int], list[Any]]]] = {}
        self._codes: dict[int, tuple[CodeType, Step]] = {}

    def describe(self, code: CodeType) -> Step:
        if id(code) not in self._codes:
            text, functions = self._file(code.co_filename)
            found = _choose(code, functions.get((code.co_name, code.co_firstlineno), []))
            tree = found and (_flatten(_bare(found[0])), found[1])
            facts = (code.co_filename, code.co_freevars, code.co_flags & _LAZY_ANNOTATIONS)
            bytecode = (importlib.util.MAGIC_NUMBER, marshal.dumps(code))
            self._codes[id(code)] = code, Step(_make_code, text, bytecode, tree, *facts)
        return self._codes[id(code)][1]

    def _file(self, name: str) -> tuple[Step | None, dict[tuple[str, int], list[Any]]]:
        if name not in self._files:
            text = sources.text_of(name)
            step = (
                None if text is None else Step(_remember, name, text, name in sources.asynchronous)
            )
            functions: dict[tuple[str, int], list[Any]] = {}
            with warnings.catch_warnings(), contextlib.suppress(SyntaxError):
                warnings.simplefilter("ignore")
                tree = ast.parse(text or "".join(linecache.getlines(name)))
                if text:
                    awaited_arguments.mark(tree)
                for node, owner in _functions_in(tree):
                    line = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
                    key = getattr(node, "name", "<lambda>"), line
                    functions.setdefault(key, []).append((node, owner))
            self._files[name] = step, functions
        return self._files[name]


def _remember(filename: str, text: str, is_asynchronous: bool) -> None:
    sources.remember(filename, text)
    if is_asynchronous:
        sources.asynchronous.add(filename)


def _functions_in(tree: ast.AST) -> Iterator[tuple[Any, str]]:
    """Yields each with the name of the class around it, which its private names depend on."""
    pending = [(tree, "_")]
    while pending:
        node, owner = pending.pop()
        if isinstance(node, _FUNCTIONS):
            yield node, owner
        inner = node.name if isinstance(node, ast.ClassDef) else owner
        pending += ((child, inner) for child in ast.iter_child_nodes(node))


def _choose(code: Any, candidates: list[Any]) -> Any:
    """Of the lambdas on one line, picks the innermost whose body holds the code's instructions."""
    if len(candidates) == 1:
        return candidates[0]
    if not candidates or not hasattr(code, "co_positions"):
        return None
    spans = [((a, c), (b, d)) for a, b, c, d in code.co_positions() if a and d]

    def fit(candidate: Any) -> tuple[int, tuple[int, int]]:
        body = candidate[0].body
        start, end = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
        return sum(start <= first and last <= end for first, last in spans), start

    best = max(candidates, key=fit)
    return best if fit(best)[0] else None


def _bare(node: Any) -> Any:
    """Returns a copy without what the `def` statement itself evaluates."""

    def copy(original: Any, **changes: Any) -> Any:
        made = ast.AST.__new__(type(original))
        vars(made).update(vars(original), **changes)
        return made

    def plain(argument: Any) -> Any:
        return argument and copy(argument, annotation=None)

    given = node.args
    arguments = copy(
        given,
        defaults=[],
        kw_defaults=[None] * len(given.kwonlyargs),
        vararg=plain(given.vararg),
        kwarg=plain(given.kwarg),
        **{k: list(map(plain, getattr(given, k))) for k in ("posonlyargs", "args", "kwonlyargs")},
    )
    return copy(node, args=arguments, decorator_list=[], returns=None, type_params=[])


def _flatten(node: Any) -> Any:
    """Nodes' own pickles depend on how many fields each has in this version."""
    if isinstance(node, ast.AST):
        return {"": type(node).__name__, **{k: _flatten(v) for k, v in vars(node).items()}}
    return [_flatten(item) for item in node] if isinstance(node, list) else node


def _inflate(flat: Any) -> Any:
    if isinstance(flat, dict):
        kind = getattr(ast, flat[""])
        if flat.get("type_params") and "type_params" not in kind._fields:
            raise SyntaxError("this version of Python has no type parameters")
        fields = {"type_params": [], **flat}
        names = (*kind._fields, *kind._attributes)
        return kind(**{name: _inflate(fields[name]) for name in names if name in fields})
    return [_inflate(item) for item in flat] if isinstance(flat, list) else flat


def _make_code(
    _text: None,
    bytecode: tuple[bytes, bytes],
    tree: tuple[Any, str] | None,
    filename: str,
    free_names: tuple[str, ...],
    flags: int,
) -> CodeType:
    code: CodeType
    if bytecode[0] == importlib.util.MAGIC_NUMBER:
        code = marshal.loads(bytecode[1])
    elif tree is None:
        raise LookupError("the function has no source")
    else:
        code = _compile(_inflate(tree[0]), tree[1], filename, free_names, flags)
    if sources.text_of(filename) is not None:
        sources.note_compiled(code, nested=True)
    return code


def _compile(
    node: Any, owner: str, filename: str, free_names: tuple[str, ...], flags: int
) -> CodeType:
    # The function supplies the free variables. The class mangles private names, and hides the
    # function's own name from its body. `global` keeps both out of qualified names.
    is_lambda = isinstance(node, ast.Lambda)
    first = "pass" if is_lambda else f"global {node.name}"
    module: Any = ast.parse(f"def _({', '.join(free_names)}):\n class {owner}: {first}")
    outer = module.body[0]
    outer.body[0].body.append(ast.copy_location(ast.Expr(node), node) if is_lambda else node)
    if owner not in free_names:
        outer.body.insert(0, ast.copy_location(ast.Global([owner]), outer))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        code: CodeType = compile(module, filename, "exec", flags, dont_inherit=True)
    for _ in range(3):
        [code] = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return code


def reduce_function(function: FunctionType, known: Sources) -> Reduction:
    code = function.__code__
    module = None
    if function.__globals__ is not main_globals():
        module = sys.modules[function.__globals__["__name__"]]
        if vars(module) is not function.__globals__:
            raise LookupError("the function's globals are no module's")
    cells = dict(zip(code.co_freevars, function.__closure__ or ()))
    attributes = {**vars(function), **{name: getattr(function, name) for name in _ATTRIBUTES}}
    return with_steps(
        (_make_function, (known.describe(code), module, cells)),
        Step(_fill_function, function, attributes, annotations_of(function)),
    )


def _make_function(code: CodeType, module: object, cells: dict[str, CellType]) -> FunctionType:
    closure = tuple(cells[name] for name in code.co_freevars)
    return FunctionType(code, main_globals() if module is None else vars(module), closure=closure)


def _fill_function(function: Any, attributes: dict[str, Any], annotations: dict[str, Any]) -> None:
    for name, value in attributes.items():
        setattr(function, name, value)
    function.__annotations__ = restored(annotations)


def reduce_cell(cell: CellType) -> Reduction:
    try:
        return with_steps(
            (_make_cell, ()), Step(setattr, cell, "cell_contents", cell.cell_contents)
        )
    except ValueError:  # It is empty.
        return _make_cell, ()


def _make_cell() -> CellType:
    return CellType()

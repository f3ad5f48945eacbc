"""Runs a block of Python as its reader would, and holds it to its comments."""

import ast
import io
import tokenize
from types import SimpleNamespace


class KeepValues(ast.NodeTransformer):
    def visit_Expr(self, node):
        arguments = [ast.Constant(node.end_lineno), node.value]
        kept = ast.Expr(ast.Call(ast.Name("_keep", ast.Load()), arguments, []))
        return node if isinstance(node.value, ast.Constant) else ast.copy_location(kept, node)


def stated_values(text):
    """By line. A comment after code is that line's value, unless it ends as a sentence does."""
    return {
        token.start[0]: token.string.removeprefix("# ")
        for token in tokenize.generate_tokens(io.StringIO(text).readline)
        if token.type == tokenize.COMMENT
        and token.line[: token.start[1]].strip()
        and not token.string.endswith(".")
    }


def execute(text, *, steady=str, **names):
    """Gives its variables, and as `values` those of its bare expressions; `print`'s is its text.

    `steady` takes out of a value what differs from run to run.
    """
    kept = []
    names["_keep"] = lambda line, value: kept.append((line, value))
    names["print"] = lambda *values: " ".join(map(str, values))
    tree = ast.fix_missing_locations(KeepValues().visit(ast.parse(text)))
    exec(compile(tree, "<the manual>", "exec"), names)
    for line, stated in stated_values(text).items():
        found = str(dict(kept)[line])
        assert steady(found) == steady(stated), f"line {line} gives {found}, and says {stated}"
    return SimpleNamespace(**names, values=[value for _, value in kept])

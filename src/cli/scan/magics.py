"""Parses a notebook's cell, with IPython's own syntax turned into Python, line for line."""

import ast
import re
import textwrap

_PYTHON_CELL = re.compile(r"%%(time|timeit|capture|prun|python3?|(writefile|file) .*\.py)\b")
_SHELL_CELL = re.compile(r"%%(bash|sh|script|system|sx|!)")
_ESCAPED = re.compile(r"(?P<start>\s*(?:[\w.,()\[\] ]+=\s*)?)(?P<escape>!!?|%\w+)(?P<rest>.*)")
_HELP_OR_BARE_MAGIC = re.compile(
    r"\s*(\?.*|[\w.*%]+\?\??\s*|(pip|conda|cd|ls|cat|mkdir|rm|cp|mv|env|run|matplotlib) .*)"
)
_VARIABLE = re.compile(r"(?<!\{)\{([^{}]+)\}|(?<!\$)\$([A-Za-z_][\w.]*)")


def parse_cell(source: str) -> ast.Module:
    lines = textwrap.dedent(source).split("\n")
    for index, line in enumerate(lines):
        if _PYTHON_CELL.match(line):
            lines[index] = ""
        elif line.startswith("%%"):  # The rest is in another language.
            call = _shell_call(line) if _SHELL_CELL.match(line) else ""
            return ast.parse("\n" * index + call)
        elif line.strip() and not line.startswith("#"):
            break
    # Only a line that Python refuses is IPython's: `% name` may as well continue an expression.
    while True:
        try:
            return ast.parse("\n".join(lines))
        except SyntaxError as error:
            if not error.lineno or not _rewrite_near(lines, min(error.lineno, len(lines)) - 1):
                raise


def _rewrite_near(lines: list[str], index: int) -> bool:
    while index > 0 and lines[index - 1].endswith("\\"):
        index -= 1
    last = index
    while last + 1 < len(lines) and lines[last].endswith("\\"):
        last += 1
    python = _as_python(" ".join(line.removesuffix("\\") for line in lines[index : last + 1]))
    if python is not None:
        lines[index : last + 1] = [python] + [""] * (last - index)
    return python is not None


def _as_python(line: str) -> str | None:
    if found := _ESCAPED.fullmatch(line):
        start, escape, rest = found.groups()
        if escape in ("!", "!!", "%sx", "%system", "%run"):
            return start + _shell_call(rest)
        if escape in ("%time", "%timeit", "%prun"):
            return start + (re.sub(r"^(\s+-([nrp]\s*\d+|\w))*", "", rest).strip() or "None")
        return start + "get_ipython().run_line_magic()"
    if _HELP_OR_BARE_MAGIC.fullmatch(line):
        return line.removesuffix(line.lstrip()) + "pass"
    return None


def _shell_call(command: str) -> str:
    """IPython fills in `{expression}` and `$name`."""
    filled = ["".join(groups) for groups in _VARIABLE.findall(command)]
    parts = [repr(command), *(f"({text})" for text in filled if _is_expression(text))]
    return f"get_ipython().system({' + '.join(parts)})"


def _is_expression(text: str) -> bool:
    try:
        ast.parse(f"({text})", mode="eval")
    except SyntaxError:
        return False
    return True

"""Splits a docstring in Google's, NumPy's or Sphinx's style."""

import inspect
import re

_HEADING = re.compile(r"(Args|Arguments|Parameters|Params|Keyword Args|Keyword Arguments):?")
_GOOGLE = re.compile(r"\*{0,2}(\w+)\s*(?:\(.*?\))?\s*:(.*)")
_NUMPY = re.compile(r"\*{0,2}(\w+)\s*(?::.*)?()")
_SPHINX = re.compile(r":(param|type)\s+(?:[^:]*\s)?(\w+):(.*)")


def split_docstring(docstring: str | None) -> tuple[str, dict[str, str]]:
    """Returns the text without its parameters, and what it says of each parameter."""
    lines = inspect.cleandoc(docstring or "").splitlines()
    kept: list[str] = []
    parameters: dict[str, str] = {}
    position = 0
    while position < len(lines):
        line = lines[position].strip()
        end = position
        if field := _SPHINX.fullmatch(line):
            text, end = _entry(lines, position, field[3])
            if field[1] == "param":
                parameters[field[2]] = text
        elif _HEADING.fullmatch(line):
            end = _read_section(lines, position, parameters)
        if end == position:
            kept.append(lines[position])
        position = max(end, position + 1)
    return re.sub(r"\n{3,}", "\n\n", "\n".join(kept)).strip(), parameters


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _is_underlined(lines: list[str], position: int) -> bool:
    return position + 1 < len(lines) and set(lines[position + 1].strip()) == {"-"}


def _entry(lines: list[str], start: int, first: str) -> tuple[str, int]:
    """Joins `first` with the lines that are indented under `start`. Also returns their end."""
    end = start + 1
    while end < len(lines) and (not lines[end] or _indent(lines[end]) > _indent(lines[start])):
        end += 1
    return " ".join(" ".join([first, *lines[start + 1 : end]]).split()), end


def _read_section(lines: list[str], heading: int, parameters: dict[str, str]) -> int:
    """Returns where the section ends, which is `heading` if it has no entries."""
    numpy = _is_underlined(lines, heading)
    first = position = heading + (2 if numpy else 1)
    while position < len(lines) and not _is_underlined(lines, position):
        entry = (_NUMPY if numpy else _GOOGLE).fullmatch(lines[position].strip())
        if entry is None or _indent(lines[position]) != _indent(lines[first]):
            break
        parameters[entry[1]], position = _entry(lines, position, entry[2])
    return heading if position == first else position

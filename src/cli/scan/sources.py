"""Turns the bytes of a Python file or of a notebook into statements, and where each line is."""

import ast
import importlib.util
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from .magics import parse_cell

Place = dict[str, int]


class Unreadable(Exception):
    """Says why no part of a file can be scanned."""


class OtherLanguage(Exception):
    """Names the language of a notebook that is not in Python."""


@dataclass
class Source:
    """A notebook's cells are joined into one text, whose lines `places` leads back to them."""

    body: list[ast.stmt] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    places: list[Place] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def place(self, line: int) -> Place:
        return self.places[line - 1] if self.places else {"line": line}


def read_python(data: bytes) -> Source:
    try:
        text = importlib.util.decode_source(data)
    except (SyntaxError, UnicodeError, LookupError) as error:
        raise Unreadable(f"cannot be decoded ({error}); save it as UTF-8") from None
    try:
        return Source(ast.parse(text).body, text.split("\n"))
    except (SyntaxError, ValueError) as error:
        raise Unreadable(_syntax_problem(error)) from None


def read_notebook(data: bytes) -> Source:
    try:
        text = data.decode(json.detect_encoding(data))
        notebook = json.loads(text)
    except ValueError as error:
        raise Unreadable(f"is not JSON, as a notebook must be ({error})") from None
    match notebook:
        case {"metadata": {"kernelspec": {"language": str(name)}}} if "python" not in name.lower():
            raise OtherLanguage(name)
        case {"cells": list(cells)}:
            pass
        case _:
            raise Unreadable('has no list of "cells"; save it in notebook format 4')
    source, keys = Source(), _source_keys(text)
    for number, cell in enumerate(cells, 1):
        match cell:
            case {"cell_type": "markdown" | "raw"}:
                pass
            case {"source": str(code) | list(code)} if all(isinstance(one, str) for one in code):
                first, step = next((place for value, place in keys if value == code), (1, 0))
                _add_cell(source, number, "".join(code), first, step)
            case _:
                source.problems.append(f'cell {number}: its "source" is not text')
    return source


def _add_cell(source: Source, number: int, code: str, first: int, step: int) -> None:
    lines = re.split(r"\r\n|\r|\n", code)
    try:
        tree = parse_cell("\n".join(lines))
    except (SyntaxError, ValueError) as error:
        source.problems.append(f"cell {number}: {_syntax_problem(error)}")
        return
    source.body += ast.increment_lineno(tree, len(source.lines)).body
    source.lines += lines
    source.places += [
        {"cell": number, "line": index + 1, "file_line": first + index * step}
        for index in range(len(lines))
    ]


def _source_keys(text: str) -> Iterator[tuple[Any, tuple[int, int]]]:
    """Each "source" of the JSON, the line it starts on, and 1 if its lines are the file's too."""
    line, counted = 1, 0
    for key in re.finditer(r'(?<!\\)"source"\s*:\s*(?=(\[\s*\n)?)', text):
        line += text.count("\n", counted, key.end())
        counted = key.end()
        step = 1 if key[1] else 0
        yield json.JSONDecoder().raw_decode(text, key.end())[0], (line + step, step)


def _syntax_problem(error: SyntaxError | ValueError) -> str:
    if not isinstance(error, SyntaxError) or not error.lineno:
        return f"is not Python 3 ({error})"
    return f"line {error.lineno} is not Python 3 ({error.msg})"

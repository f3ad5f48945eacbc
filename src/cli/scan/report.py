"""Scans one file, and describes the outcome to the host."""

import sys
import warnings

from .clues import has_clue
from .executors import EXECUTORS
from .rules import Verdict
from .sources import OtherLanguage, Source, Unreadable, read_notebook, read_python
from .statements import Statements

MAX_SHOWN = 160


def scan_input(path: str, notebook: bool) -> dict[str, object]:
    """The file's bytes are the standard input. `path` only tells which package it belongs to."""
    return scan(sys.stdin.buffer.read(), path, notebook)


def scan(data: bytes, path: str, notebook: bool) -> dict[str, object]:
    package = next((part for part in reversed(path.split("/")) if part in EXECUTORS), "<package>")
    try:
        with warnings.catch_warnings(action="ignore"):
            source = read_notebook(data) if notebook else read_python(data)
        matters = notebook or has_clue("\n".join(source.lines), package)
        verdicts = Statements(package).find(source.body) if matters else {}
    except OtherLanguage as language:
        return {"skipped": _shown(f"a notebook in {language}")}
    except Unreadable as problem:
        return {"problems": [_shown(str(problem))]}
    except (RecursionError, MemoryError):
        return {"problems": ["is too large, or nested too deeply, to be parsed"]}
    return {
        "findings": [_finding(source, at[0], verdicts[at]) for at in sorted(verdicts)],
        "problems": [_shown(problem) for problem in source.problems],
    }


def _finding(source: Source, line: int, verdict: Verdict) -> dict[str, object]:
    finding: dict[str, object] = {
        **source.place(line),
        "level": verdict.level,
        "rule": verdict.rule.name,
        "title": verdict.rule.title,
        "message": verdict.message,
        "code": _shown(source.lines[line - 1].strip()),
        "replacement": verdict.rule.replacement,
    }
    if origin := verdict.origin:
        finding["source"] = {**source.place(origin.line), "what": _shown(origin.what)}
    return finding


def _shown(text: str) -> str:
    """Short, and without lone surrogates. The host deals with control characters."""
    short = text if len(text) <= MAX_SHOWN else f"{text[:MAX_SHOWN]}…"
    return short.encode(errors="backslashreplace").decode()

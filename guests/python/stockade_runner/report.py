"""Describes how a run failed, as the head of its Done message."""

from __future__ import annotations

import builtins
import errno
import json
import re
import sys
import traceback
from typing import Any

from . import host, sources
from .imports import LIBRARIES
from .interrupts import interruptible
from .tools import Denied

_HIDDEN_FILES = (*LIBRARIES, "<frozen ")
_MAX_FRAMES = 1000
_MAX_TEXT = 32_000
_CAUSES = {errno.EACCES: "denied", errno.EROFS: "denied", errno.ENOSPC: "disk"}
_GROUP: Any = getattr(builtins, "BaseExceptionGroup", ())
# The code may replace json.dumps.
_to_json = json.JSONEncoder(ensure_ascii=False).encode


def describe(error: BaseException) -> bytes:
    sources.restore_line_cache()
    try:
        # Turning an exception into text runs the user's code, which may fail or never end.
        head = interruptible(_exit if isinstance(error, SystemExit) else _failure, error)
    except BaseException:
        head = _bare_failure(error)
    return _to_json(head).encode()


def _exit(request: SystemExit) -> dict[str, Any]:
    if request.code is None or request.code == 0:
        return {"exit_code": 0}
    if isinstance(request.code, int):
        # As in a process, only the low byte counts; but a failure never turns into 0.
        code = request.code & 0xFF or 1
        message = f"the code exited with status {code}"
    else:
        code, message = 1, str(request.code)
        print(message, file=sys.stderr)
    return {"exit_code": code, "error": _error(request, message, "")}


def _failure(error: BaseException) -> dict[str, Any]:
    if isinstance(error, ImportError):
        _advise(error)
    if isinstance(error, KeyboardInterrupt):
        error.__suppress_context__ = True  # Its context is the interrupts before it.
    try:
        message = str(error)
    except Exception:
        message = "<the exception's __str__ failed>"
    if isinstance(error, SyntaxError) and isinstance(error.msg, str):
        message = error.msg  # The traceback says where.
    if isinstance(error, MemoryError) and not message:
        message = "the sandbox's memory is full"
    return _head(error, message, format_traceback(error))


def format_traceback(error: BaseException) -> str:
    summary = traceback.TracebackException(
        type(error), error, error.__traceback__, limit=-_MAX_FRAMES, lookup_lines=False
    )
    _hide_frames(summary)
    return "".join(summary.format())


def _advise(error: ImportError) -> None:
    # Libraries put the absence of an optional package in words of their own.
    names = [
        missing.name or ""
        for missing in (error, error.__cause__, error.__context__)
        if isinstance(missing, ModuleNotFoundError) and str(missing).startswith("No module named")
    ]
    if isinstance(error.msg, str) and (names or "pip" in re.findall(r"\w+", error.msg)):
        advice = host.explain_missing_module(names[0] if names else "")
        if advice not in error.msg:
            error.msg = f"{error.msg.rstrip('. ')}. {advice}"


def _bare_failure(error: BaseException) -> dict[str, Any]:
    frames = _users_frames(traceback.extract_tb(error.__traceback__, -20))
    lines = ["Traceback (most recent call last):\n", *frames.format(), f"{type(error).__name__}\n"]
    return _head(error, "", "".join(lines))


def _head(error: BaseException, message: str, text: str) -> dict[str, Any]:
    head: dict[str, Any] = {"error": _error(error, message, text)}
    if cause := _cause(error):
        head["cause"] = cause
    return head


def _error(error: BaseException, message: str, text: str) -> dict[str, str]:
    name = type(error).__name__
    return {"type": _fit(name[:200]), "message": _fit(message), "traceback": _fit(text)}


def _fit(text: str) -> str:
    if len(text) > _MAX_TEXT:
        half = _MAX_TEXT // 2
        text = f"{text[:half]}\n[{len(text) - _MAX_TEXT} characters left out]\n{text[-half:]}"
    return text.encode(errors="backslashreplace").decode()


def _cause(error: BaseException) -> str | None:
    if isinstance(error, Denied):
        return "denied"
    if isinstance(error, MemoryError):
        return "memory"
    if isinstance(error, OSError) and type(error.errno) is int:
        return _CAUSES.get(error.errno)
    if isinstance(error, _GROUP):
        return next(filter(None, map(_cause, error.exceptions)), None)
    return None


def _is_hidden(filename: str) -> bool:
    # Cython names its sources relative to their package.
    return filename.startswith(_HIDDEN_FILES) or filename.endswith((".pyx", ".pxi"))


def _users_frames(stack: traceback.StackSummary) -> traceback.StackSummary:
    return traceback.StackSummary.from_list(
        [frame for frame in stack if not _is_hidden(frame.filename)]
    )


def _hide_frames(summary: traceback.TracebackException) -> None:
    pending = [summary]
    while pending:
        current = pending.pop()
        current.stack = _users_frames(current.stack)
        linked = [current.__cause__, current.__context__]
        pending += filter(None, linked + (getattr(current, "exceptions", None) or []))

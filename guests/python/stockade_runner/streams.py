"""Gives each run standard streams that work, whatever the last run did to them."""

import contextlib
import io
import sys
from typing import Any


class _Output(io.FileIO):
    def close(self) -> None:
        """Stays open: logging handlers and the like hold on to it from run to run."""


class _Input(io.FileIO):
    """Notes when it is used, so that most runs need no new one."""

    used = False

    def readinto(self, buffer: Any, /) -> Any:
        self.used = True
        return super().readinto(buffer)

    def readall(self) -> bytes:
        self.used = True
        return super().readall()


def _open_output(descriptor: int, errors: str) -> io.TextIOWrapper:
    raw = _Output(descriptor, "w", closefd=False)
    return io.TextIOWrapper(raw, "utf-8", errors, newline="\n", write_through=True)


def _open_input() -> tuple[_Input, io.TextIOWrapper]:
    raw = _Input(0, closefd=False)
    return raw, io.TextIOWrapper(io.BufferedReader(raw, 8192), "utf-8", "surrogateescape")


def _is_intact(stream: io.TextIOWrapper) -> bool:
    try:
        return not stream.closed and stream.write_through and stream.encoding == "utf-8"
    except ValueError:  # It has been detached.
        return False


_raw_stdin, _stdin = _open_input()
_stdout = _open_output(1, "surrogateescape")
_stderr = _open_output(2, "backslashreplace")


def install() -> None:
    for name, stream in (("stdin", _stdin), ("stdout", _stdout), ("stderr", _stderr)):
        _install(name, stream)


def flush() -> None:
    """Empties any buffered stream that the code put in place of ours. Runs the user's code."""
    if sys.stdout is not _stdout or not _stdout.write_through:
        with contextlib.suppress(Exception):
            sys.stdout.flush()
    if sys.stderr is not _stderr or not _stderr.write_through:
        with contextlib.suppress(Exception):
            sys.stderr.flush()


def restore() -> None:
    global _raw_stdin, _stdin, _stdout, _stderr
    if sys.stdin is not _stdin or _raw_stdin.used or _raw_stdin.closed or not _stdin.buffer:
        _raw_stdin, _stdin = _open_input()
        _install("stdin", _stdin)
    if sys.stdout is not _stdout or not _is_intact(_stdout):
        _stdout = _stdout if _is_intact(_stdout) else _open_output(1, "surrogateescape")
        _install("stdout", _stdout)
    if sys.stderr is not _stderr or not _is_intact(_stderr):
        _stderr = _stderr if _is_intact(_stderr) else _open_output(2, "backslashreplace")
        _install("stderr", _stderr)


def _install(name: str, stream: io.TextIOWrapper) -> None:
    setattr(sys, name, stream)
    setattr(sys, f"__{name}__", stream)

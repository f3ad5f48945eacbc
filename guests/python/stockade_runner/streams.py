"""Gives each run standard streams that work, whatever the last run did to them."""

from __future__ import annotations

import io
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_OUTPUTS = {"stdout": (1, "surrogateescape"), "stderr": (2, "backslashreplace")}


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


def _open_output(name: str) -> io.TextIOWrapper:
    descriptor, errors = _OUTPUTS[name]
    raw = _Output(descriptor, "w", closefd=False)
    return io.TextIOWrapper(raw, "utf-8", errors, newline="\n", write_through=True)


def _open_input() -> tuple[_Input, io.TextIOWrapper]:
    raw = _Input(0, closefd=False)
    buffered = io.BufferedReader(raw, 8192)
    return raw, io.TextIOWrapper(buffered, "utf-8", "surrogateescape", write_through=True)


def _is_intact(stream: io.TextIOWrapper) -> bool:
    try:
        return not stream.closed and stream.write_through and stream.encoding == "utf-8"
    except ValueError:  # It has been detached.
        return False


_sys = vars(sys)
_raw_stdin, _stdin = _open_input()
_outputs = {name: _open_output(name) for name in _OUTPUTS}


def flush() -> None:
    """Empties any buffered stream that the code put in place of ours. Runs the user's code."""
    for name, ours in _outputs.items():
        if _sys.get(name) is not ours or not _is_intact(ours):
            try:
                _sys[name].flush()
            except Exception:
                continue


def restore() -> None:
    global _raw_stdin, _stdin
    if _sys.get("stdin") is not _stdin or _raw_stdin.used or not _is_intact(_stdin):
        _raw_stdin, _stdin = _open_input()
        _sys["stdin"] = _sys["__stdin__"] = _stdin
    for name in _OUTPUTS:
        if not _is_intact(_outputs[name]):
            _outputs[name] = _open_output(name)
        if _sys.get(name) is not _outputs[name]:
            _sys[name] = _sys[f"__{name}__"] = _outputs[name]

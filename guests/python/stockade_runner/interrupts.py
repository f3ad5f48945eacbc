"""Turns SIGINT into KeyboardInterrupt, but only beneath `interruptible`.

The signal repeats until the run ends, so the runner's own clean-up has to be out of its reach.
Looking at the stack, unlike setting a flag, leaves no moment at which the two disagree.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import sys
from _thread import interrupt_main

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType
    from typing import Any, TypeVar

    _T = TypeVar("_T")

# How many interrupts code may catch before it is refused the time to run its `except` clauses.
# The worker repeats them every few milliseconds, the agent ten times a second.
_PATIENCE = 10 if sys.platform == "wasi" else 1

_raised = 0


def interruptible(function: Callable[..., _T], *arguments: Any) -> _T:
    return function(*arguments)


def uninterruptible(function: Callable[..., _T], *arguments: Any) -> _T:
    """For short steps that must not be left half done."""
    return function(*arguments)


def reset() -> bool:
    """Takes SIGINT back, if the code changed its handler. Returns whether it had been raised."""
    global _raised
    if _signal.getsignal(_signal.SIGINT) is not _on_signal:
        _signal.signal(_signal.SIGINT, _on_signal)
    if not _raised:
        return False
    _raised = 0
    return True


def _on_signal(number: int, frame: FrameType | None) -> None:
    global _raised
    while frame is not None and frame.f_code is not interruptible.__code__:
        if frame.f_code is uninterruptible.__code__:
            return
        frame = frame.f_back
    if frame is None:
        return
    _raised += 1
    if _raised > _PATIENCE and sys.version_info >= (3, 10):
        # With the signal pending again, a loop that swallows exceptions is hit as it jumps back,
        # outside its `try`. After a plain call, the interpreter would handle the signal here,
        # as Python 3.9 does after any instruction.
        [*iter(interrupt_main, None)]
    raise KeyboardInterrupt

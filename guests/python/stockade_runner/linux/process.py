"""Keeps the runner's process fit for the next run, and its forks out of the runner's business."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import os
import sys
from posix import _exit, dup2

from .. import lazy, streams
from ..imports import import_safely, when_imported
from . import channel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The folder of main.py.
FOLDER = __file__.rsplit("/", 3)[0]

_SHORT_INTERVAL = 50e-6

# Copies of descriptors 0, 1 and 2, which the code may close or redirect.
_standard: list[int] = []
_earlier_threads: set[int] = set()


def install() -> None:
    _standard.extend(map(os.dup, range(3)))
    os.register_at_fork(after_in_child=_become_child)
    when_imported("threading", _prepare_for_threads)


def _prepare_for_threads(threading: Any) -> None:
    """Loads what stops threads before the first starts. Beside busy ones, that takes too long."""
    original = threading.Thread.start

    def start(self: Any) -> None:
        try:  # noqa: SIM105 (contextlib is not loaded)
            import_safely(f"{__package__}.threads")
        except (ImportError, OSError):  # The code may have used up the descriptors.
            pass
        original(self)

    start.__doc__, start.__qualname__ = original.__doc__, original.__qualname__
    threading.Thread.start = start


def _become_child() -> None:
    channel.close_in_child()
    # A child that sends its output elsewhere must not hold the pipes open.
    while _standard:
        os.close(_standard.pop())
    os._exit = _exit
    # A time-out reaches the whole group, and should not bring a traceback from each worker.
    if _signal.getsignal(_signal.SIGINT) not in (_signal.SIG_IGN, _signal.SIG_DFL):
        _signal.signal(_signal.SIGINT, _signal.SIG_DFL)


def exit_if_child(failure: BaseException | None) -> None:
    """Ends a fork that has come to the end of the run's code, as the end of a script would."""
    if not channel.in_child():
        return
    status = 1
    try:
        code = failure.code if isinstance(failure, SystemExit) else failure
        if code is None or isinstance(code, int):
            status = (code or 0) & 0xFF
        elif isinstance(code, BaseException):
            print(lazy.report.format_traceback(code), end="", file=sys.stderr)
        else:
            print(code, file=sys.stderr)
        streams.flush()
    finally:
        _exit(status)


def note_threads() -> None:
    """Call before each run."""
    _earlier_threads.clear()
    if "threading" in sys.modules:
        _earlier_threads.update(sys._current_frames())


def end_run(interrupted: bool) -> None:
    # An alarm that went off between runs would end the runner.
    _signal.alarm(0)
    channel.end_run()
    if interrupted and "threading" in sys.modules:
        _stop_threads()
    for number, copy in enumerate(_standard):
        dup2(copy, number)


def _stop_threads() -> None:
    # After each system call, a busy thread would hold this one up for an interval.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(_SHORT_INTERVAL)
    try:
        import_safely(f"{__package__}.threads").stop(_earlier_threads)
    finally:
        sys.setswitchinterval(interval)


def lock_reserve() -> None:
    """The kernel, not the allocator, limits memory here: there is nothing to hold back."""


unlock_reserve = lock_reserve


def tzset() -> None:
    import time

    time.tzset()
    # The C library takes what it does not know for UTC.
    name = os.environ.get("TZ", "").removeprefix(":")
    path = os.path.join(os.environ.get("TZDIR", "/usr/share/zoneinfo"), name)
    if name not in ("", "UTC") and not os.path.isfile(path) and not any(map(str.isdigit, name)):
        print(f"warning: TZ={name!r} is not a time zone, so times are in UTC", file=sys.stderr)


def explain_missing_module(name: str) -> str:
    if name.partition(".")[0] in getattr(sys, "stdlib_module_names", ()):
        return "This sandbox's Python was built or installed without that standard module"
    return (
        "To get a package, list it in the policy's `environment.packages`. A package also works "
        "once its files are in /workspace, or in a mounted folder that is added to sys.path"
    )


def reseed_sqlite() -> None:
    """A fork here is a new process, whose SQLite seeds itself."""

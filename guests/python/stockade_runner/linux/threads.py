"""Stops the threads of a run that was interrupted, as far as Python allows."""

from __future__ import annotations

import contextlib
import queue
import sys
import threading
from types import FrameType

from .. import sources
from ..imports import LIBRARIES

try:
    from ctypes import c_ulong, py_object, pythonapi
except (ImportError, OSError):  # Not every Python has it.
    _CAN_STOP = False
else:
    _CAN_STOP = True


def stop(earlier: set[int]) -> None:
    """Raises SystemExit in each that runs the user's code: at once, or when its system call ends.

    A thread of an earlier run goes on, unless it is doing work that this run defined.
    """
    doomed = set()
    for thread, frame in sys._current_frames().items():
        files = _users_files(frame)
        if sources.current() in files or (files and thread not in earlier):
            doomed.add(thread)
    doomed.discard(threading.get_ident())
    _cancel_queued_work(doomed | (sys._current_frames().keys() - earlier))
    if _CAN_STOP:
        for thread in doomed:
            pythonapi.PyThreadState_SetAsyncExc(c_ulong(thread), py_object(SystemExit))


def _users_files(frame: FrameType | None) -> set[str]:
    files = set()
    while frame is not None:
        files.add(frame.f_code.co_filename)
        frame = frame.f_back
    return {name for name in files if not name.startswith((*LIBRARIES, "<frozen "))}


def _cancel_queued_work(threads: set[int]) -> None:
    """A pool's worker would only take the next job."""
    pools = getattr(sys.modules.get("concurrent.futures.thread"), "_threads_queues", {})
    for jobs in {jobs for worker, jobs in list(pools.items()) if worker.ident in threads}:
        taken = []
        with contextlib.suppress(queue.Empty):
            while True:
                taken.append(jobs.get_nowait())
        for job in taken:
            if job is None:  # It tells the workers to end.
                jobs.put(None)
            else:
                job.future.cancel()

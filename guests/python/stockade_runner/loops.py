"""Event loops: one for top-level `await`, `asyncio.run` inside it, and their clean-up.

Importing this module adapts asyncio.
"""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import functools
import os
import sys
import threading
import warnings
from collections.abc import Coroutine
from typing import Any

from .interrupts import interruptible

if sys.platform == "wasi":
    from .wasm.event_loop import EventLoop
else:
    from asyncio import SelectorEventLoop as EventLoop

_standard_run = asyncio.run


def _in_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


class _Loop(EventLoop):
    def run_forever(self) -> None:
        # Another thread's loop may outlast the run.
        if _in_main_thread():
            _used.add(self)
        super().run_forever()

    def forget_callbacks(self) -> None:
        self._ready.clear()  # type: ignore[attr-defined]
        self._scheduled.clear()  # type: ignore[attr-defined]

    def call_exception_handler(self, context: dict[str, Any]) -> None:
        # These two end the run, whose result reports them.
        if not isinstance(context.get("exception"), (KeyboardInterrupt, SystemExit)):
            super().call_exception_handler(context)


# The loops that this run has touched.
_used: set[_Loop] = set()
# It lasts from run to run, as do the queues and locks that are bound to it.
_shared: _Loop | None = None
# Coroutines that would not stop. If they were freed, their `finally` would run in a later run.
_stuck: list[object] = []


def _shared_loop() -> _Loop:
    global _shared
    if _shared is None or _shared.is_closed():
        _shared = _Loop()
    _used.add(_shared)
    return _shared


def _leave_to_parent() -> None:
    """A forked child that used or even freed its parent's loops would change their descriptors."""
    global _shared
    _stuck.extend([_shared, *_used])
    _used.clear()
    _shared = None


def _install() -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)

        class Policy(asyncio.DefaultEventLoopPolicy):
            _current: asyncio.AbstractEventLoop | None = None

            def new_event_loop(self) -> asyncio.AbstractEventLoop:
                return _Loop()

            def set_event_loop(self, loop: asyncio.AbstractEventLoop | None) -> None:
                if _in_main_thread():
                    self._current = loop
                else:
                    super().set_event_loop(loop)

            def get_event_loop(self) -> asyncio.AbstractEventLoop:
                if not _in_main_thread():
                    return super().get_event_loop()
                if self._current is None or self._current.is_closed():
                    return _shared_loop()
                return self._current

        asyncio.set_event_loop_policy(Policy())
    asyncio.run = _run_anywhere
    if sys.platform != "wasi":
        os.register_at_fork(after_in_child=_leave_to_parent)


@functools.wraps(_standard_run)
def _run_anywhere(main: Any, **options: Any) -> Any:
    # A loop that is already running stands still meanwhile.
    outer = asyncio._get_running_loop()
    task = None if outer is None else asyncio.current_task()
    if outer is not None and task is not None:
        asyncio._leave_task(outer, task)
    try:
        asyncio._set_running_loop(None)
        return _standard_run(main, **options)
    finally:
        asyncio._set_running_loop(outer)
        if outer is not None and task is not None:
            asyncio._enter_task(outer, task)


def run(main: Coroutine[Any, Any, Any]) -> Any:
    """Runs top-level code. What it sets in context variables lasts, as decimal's precision must."""
    context = contextvars.Context()

    async def keeping_context() -> Any:
        nonlocal context
        try:
            return await main
        finally:
            context = contextvars.copy_context()

    try:
        return _shared_loop().run_until_complete(keeping_context())
    finally:
        for variable, value in context.items():
            variable.set(value)


def cancel_tasks() -> None:
    """Ends what top-level code left running, as `asyncio.run` would. Runs the user's code."""
    if _shared is None or _shared not in _used or _shared.is_closed():
        return
    while tasks := asyncio.all_tasks(_shared):
        for task in tasks:
            task.cancel()
        _shared.run_until_complete(asyncio.wait(tasks))


def clean_up(interrupted: bool) -> None:
    """Call when the run has ended. An interrupt may have left a loop in any state."""
    if not _used:
        return
    if interrupted:
        asyncio._set_running_loop(None)
        sys.set_asyncgen_hooks(None, None)
        for loop in list(_used):
            _discard(loop)
    if _shared is not None:
        _shared.forget_callbacks()
    _used.clear()


def _discard(loop: _Loop) -> None:
    for task in asyncio.all_tasks(loop):
        task._log_destroy_pending = False  # type: ignore[attr-defined]
        coroutine: Any = task.get_coro()
        with contextlib.suppress(BaseException):
            interruptible(coroutine.close)
        if getattr(coroutine, "cr_frame", None) is not None:
            _stuck.append(coroutine)
    loop._thread_id = None  # type: ignore[attr-defined]
    loop.close()


_install()

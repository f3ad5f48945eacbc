"""Where the user's tools run: reusable threads, and an event loop in the background.

All are daemon threads, so a stuck tool does not keep the interpreter from exiting.
"""

from __future__ import annotations

import os
import threading
from queue import Empty, SimpleQueue

TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import AbstractEventLoop, Task
    from collections.abc import Awaitable, Callable, Coroutine
    from typing import Any

_IDLE_SECONDS = 60


class _Threads:
    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._lock = threading.Lock()
        self._jobs: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self._idle = 0
        self._loops: dict[AbstractEventLoop | None, AbstractEventLoop] = {}
        self._local = threading.local()

    def submit(self, job: Callable[[], object]) -> None:
        """Starts `job` at once. Raises RuntimeError if the system has no thread to give."""
        with self._lock:
            reuse = self._idle > 0
            self._idle -= reuse
        if not reuse:
            threading.Thread(target=self._work, name="stockade-tool", daemon=True).start()
        self._jobs.put(job)

    def _work(self) -> None:
        while True:
            try:
                job = self._jobs.get(timeout=_IDLE_SECONDS)
            except Empty:
                with self._lock:
                    if self._idle > 0:
                        self._idle -= 1
                        return
                continue
            job()
            del job
            with self._lock:
                self._idle += 1

    def blocked_loop(self) -> AbstractEventLoop | None:
        """The background loop that stands still while this thread waits, if there is one."""
        return getattr(self._local, "loop", None)

    def loop(self, blocked: AbstractEventLoop | None) -> AbstractEventLoop:
        """The background loop. An async tool that itself runs a Sandbox needs a further one."""
        import asyncio

        with self._lock:
            if blocked not in self._loops:
                loop = asyncio.new_event_loop()
                threading.Thread(
                    target=self._run_loop, args=(loop,), name="stockade-loop", daemon=True
                ).start()
                self._loops[blocked] = loop
            return self._loops[blocked]

    def _run_loop(self, loop: AbstractEventLoop) -> None:
        self._local.loop = loop
        while True:
            try:
                loop.run_forever()
            except (KeyboardInterrupt, SystemExit):
                # A task raised it, and other sandboxes still need the loop.
                log_failure("a background task")


threads = _Threads()
os.register_at_fork(after_in_child=threads.forget)

# A loop holds its tasks only weakly.
_tasks: set[Task[None]] = set()


def start_task(loop: AbstractEventLoop, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
    """Runs `work` in a copy of the current context. Raises RuntimeError if the loop is closed."""

    def start() -> None:
        task = loop.create_task(work())
        _tasks.add(task)
        task.add_done_callback(_tasks.discard)

    loop.call_soon_threadsafe(start)


def is_awaitable(value: object) -> bool:
    return hasattr(type(value), "__await__")


def wait_for(awaitable: Awaitable[object]) -> None:
    """Awaits on the background loop, for a caller that cannot."""
    import asyncio

    async def wait() -> None:
        await awaitable

    asyncio.run_coroutine_threadsafe(wait(), threads.loop(threads.blocked_loop())).result()


def log_failure(what: str, *, expected: bool = False) -> None:
    """Logs the exception that is being handled."""
    import logging

    level = logging.DEBUG if expected else logging.ERROR
    logging.getLogger("stockade").log(level, "%s failed", what, exc_info=True)

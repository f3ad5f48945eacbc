"""A background process in a sandbox, blocking and awaited."""

from __future__ import annotations

import threading

from ._process_steps import Deadline, Output, ProcessSteps, Reply

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import AsyncIterator, Iterator
    from typing import TypeVar

    from ._file_steps import Data
    from ._process_steps import Waits

    T = TypeVar("T")

_SIGKILL = 9
_NOT_WRITTEN = "the process did not take its input"
_NOT_READ = "the process printed nothing"
_NOT_ENDED = "the process did not end"


class Process:
    """Made by `Sandbox.start`. It lives until it ends or is killed, or until `reset` or `close`.

    A `timeout` is in seconds. Past it, TimeoutError is raised and the process goes on.
    """

    def __init__(self, steps: ProcessSteps) -> None:
        self._steps = steps

    def __enter__(self) -> Process:
        return self

    def __exit__(self, *exception: object) -> None:
        self.kill()

    def __iter__(self) -> Iterator[Output]:
        while output := self.read():
            yield output

    def write(self, data: Data = b"", *, end: bool = False, timeout: float | None = None) -> None:
        """Sends bytes or text to its standard input, and closes that afterwards if `end` is set."""
        _perform(self._steps.write(data, end), Deadline(timeout, _NOT_WRITTEN))

    def read(self, timeout: float | None = None) -> Output:
        """Waits for the next bytes of stdout or stderr. They are empty at the end."""
        return _perform(self._steps.read(), Deadline(timeout, _NOT_READ))

    def wait(self, timeout: float | None = None) -> int:
        """Waits for the exit code, which is 128 and the number for a signal."""
        return _perform(self._steps.wait(), Deadline(timeout, _NOT_ENDED))

    def kill(self, signal: int = _SIGKILL) -> None:
        """Signals its whole process group, if that is still there."""
        _perform(self._steps.kill(signal), Deadline(None, ""))


class AsyncProcess:
    """Process, with its members awaited."""

    def __init__(self, steps: ProcessSteps) -> None:
        self._steps = steps

    async def __aenter__(self) -> AsyncProcess:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.kill()

    async def __aiter__(self) -> AsyncIterator[Output]:
        while output := await self.read():
            yield output

    async def write(
        self, data: Data = b"", *, end: bool = False, timeout: float | None = None
    ) -> None:
        await _perform_async(self._steps.write(data, end), Deadline(timeout, _NOT_WRITTEN))

    async def read(self, timeout: float | None = None) -> Output:
        return await _perform_async(self._steps.read(), Deadline(timeout, _NOT_READ))

    async def wait(self, timeout: float | None = None) -> int:
        return await _perform_async(self._steps.wait(), Deadline(timeout, _NOT_ENDED))

    async def kill(self, signal: int = _SIGKILL) -> None:
        await _perform_async(self._steps.kill(signal), Deadline(None, ""))


def _perform(waits: Waits[T], deadline: Deadline) -> T:
    try:
        while True:
            _wait(next(waits), deadline)
    except StopIteration as stop:
        result: T = stop.value
        return result


async def _perform_async(waits: Waits[T], deadline: Deadline) -> T:
    try:
        while True:
            await wait_async(next(waits), deadline)
    except StopIteration as stop:
        result: T = stop.value
        return result


def _wait(reply: Reply, deadline: Deadline) -> None:
    done = threading.Event()
    reply.waiters.append(done.set)
    try:
        if not reply.is_done and not done.wait(deadline.left()):
            raise deadline.error
    finally:
        reply.waiters.remove(done.set)


async def wait_async(reply: Reply, deadline: Deadline) -> None:
    import asyncio

    loop, done = asyncio.get_running_loop(), asyncio.Event()

    def wake() -> None:
        try:
            loop.call_soon_threadsafe(done.set)
        except RuntimeError:
            return  # The loop is closed, so nobody waits.

    reply.waiters.append(wake)
    try:
        if not reply.is_done:
            async with asyncio.timeout(deadline.left()):
                await done.wait()
    except TimeoutError:
        raise deadline.error from None
    finally:
        reply.waiters.remove(wake)

"""Waits for answers on an event loop. Callbacks run in the task that waits."""

from __future__ import annotations

from ._errors import SupervisorLost
from ._events import enclosing_queue
from ._session import OutputDecoder, Session
from ._threads import is_awaitable, log_failure, start_task

TYPE_CHECKING = False
if TYPE_CHECKING:
    import asyncio
    from collections.abc import Callable
    from typing import Any, TypeVar

    from ._events import EventQueue
    from ._file_steps import Steps
    from ._session import OnOutput
    from ._supervisor import Request

    T = TypeVar("T")


class AsyncSession(Session):
    """Opens on first use. It may move from one event loop to the next."""

    _is_ready = False
    _loop: asyncio.AbstractEventLoop | None = None

    def _adopt_loop(self) -> asyncio.AbstractEventLoop:
        import asyncio

        loop = asyncio.get_running_loop()
        if loop is not self._loop:
            self._loop = loop
            self._opening, self._delivering = asyncio.Lock(), asyncio.Lock()
        return loop

    async def open(self) -> asyncio.AbstractEventLoop:
        loop = self._adopt_loop()
        inside_callback = self.events is not None and enclosing_queue.get() is self.events
        if self._is_ready or self.is_closed or (inside_callback and self.is_open):
            return loop
        async with self._opening:
            if not self._is_ready and not self.is_closed:
                await self._open()
                self._is_ready = True
        return loop

    async def _open(self) -> None:
        try:
            try:
                await self._try_opening()
            except SupervisorLost:
                # It may have ended just before, unnoticed. The second try starts a new one.
                await self._try_opening()
        except BaseException:
            self.discard()
            raise

    async def _try_opening(self) -> None:
        import asyncio

        if (request := self.open_request()) is not None:
            self.opened(await self.ask(request))
        else:
            await asyncio.sleep(0)  # Other tasks get their turn all the same.

    async def close(self) -> None:
        request = self.close_request()
        if request is not None:
            try:
                await self.ask(request)
            except SupervisorLost:
                return
            finally:
                self.closed()

    async def ask(self, request: Request, on_output: OnOutput | None = None) -> Request:
        try:
            return await self._ask(request, on_output)
        except SupervisorLost:
            if not self.was_stillborn():
                raise
        await self._try_opening()
        return await self._ask(self.readdress(request), on_output)

    async def _ask(self, request: Request, on_output: OnOutput | None) -> Request:
        try:
            await self._exchange(request, on_output)
        except BaseException:
            self.abandon(request)
            raise
        self.supervisor.check(request)
        return request

    async def perform(self, steps: Steps[T]) -> T:
        await self.open()
        try:
            request = next(steps)
            while True:
                try:
                    await self.ask(request)
                except GeneratorExit:
                    raise
                except BaseException as error:
                    request = steps.throw(error)
                else:
                    request = next(steps)
        except StopIteration as stop:
            result: T = stop.value
            return result

    async def _exchange(self, request: Request, on_output: OnOutput | None) -> None:
        import asyncio

        loop = self._adopt_loop()
        inbox: asyncio.Queue[tuple[str, Any]] = asyncio.Queue()

        def post(item: tuple[str, Any]) -> None:
            try:
                loop.call_soon_threadsafe(inbox.put_nowait, item)
            except RuntimeError:
                return  # The loop is closed, so nobody waits.

        output, kind = OutputDecoder(), ""
        events = self.watch_events(post)
        try:
            self.supervisor.send(request, post)
            while kind != "answer":
                kind, content = await inbox.get()
                if kind == "events" and events is not None:
                    await self._deliver(events, content)
                elif on_output is not None:
                    for stream, text in output.feed(kind, content):
                        await self._call(on_output, stream, text)
        finally:
            if events is not None:
                events.waiters.remove(post)
        if events is not None:
            await self._deliver(events, None)

    async def _deliver(self, events: EventQueue, last: int | None) -> None:
        async with self._delivering:
            for record in events.take(last):
                await self._call(events.callback, record)

    async def _call(self, callback: Callable[..., Any], *arguments: object) -> None:
        token = enclosing_queue.set(self.events)
        try:
            outcome = callback(*arguments)
            if is_awaitable(outcome):
                await outcome
        finally:
            enclosing_queue.reset(token)

    def deliver_in_background(self) -> None:
        async def deliver() -> None:
            try:
                if self.events is not None:
                    await self._deliver(self.events, None)
            except Exception:
                log_failure("on_event")

        try:
            if self._loop is not None:
                start_task(self._loop, deliver)
        except RuntimeError:
            return  # The records wait for the next call.

"""Waits for answers by blocking. Callbacks run on the thread that waits."""

from __future__ import annotations

import threading
from queue import SimpleQueue

from ._errors import SupervisorLost
from ._events import enclosing_queue
from ._process import wait_async
from ._process_steps import Deadline, Reply
from ._session import OutputDecoder, Session
from ._threads import is_awaitable, log_failure, threads, wait_for

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    from ._events import EventQueue
    from ._file_steps import Steps
    from ._session import OnOutput
    from ._supervisor import Request

    T = TypeVar("T")


class BlockingSession(Session):
    def open(self) -> None:
        self._delivering = threading.Lock()
        try:
            try:
                self._open()
            except SupervisorLost:
                # It may have ended just before, unnoticed. The second try starts a new one.
                self._open()
        except BaseException:
            self.discard()
            raise

    def _open(self) -> None:
        if (request := self.open_request()) is not None:
            self.opened(self.ask(request))

    def close(self) -> None:
        request = self.close_request()
        if request is not None:
            try:
                self.ask(request)
            except SupervisorLost:
                return
            finally:
                self.closed()

    def ask(self, request: Request, on_output: OnOutput | None = None) -> Request:
        try:
            return self._ask(request, on_output)
        except SupervisorLost:
            if not self.was_stillborn():
                raise
        self._open()
        return self._ask(self.readdress(request), on_output)

    def _ask(self, request: Request, on_output: OnOutput | None) -> Request:
        inbox: SimpleQueue[tuple[str, Any]] = SimpleQueue()
        try:
            if self.events is None and on_output is None:
                self.supervisor.send(request, inbox.put)
                inbox.get()
            else:
                self._ask_with_callbacks(request, inbox, on_output)
        except BaseException:
            self.abandon(request)
            raise
        self.supervisor.check(request)
        return request

    async def ask_awaited(self, request: Request) -> None:
        """For adapters, which frameworks call in both ways. `on_event` runs on a thread."""
        import asyncio

        try:
            await self._ask_awaited(request)
        except SupervisorLost:
            if not self.was_stillborn():
                raise
            await asyncio.to_thread(self._open)
            await self._ask_awaited(self.readdress(request))

    async def _ask_awaited(self, request: Request) -> None:
        import asyncio

        reply = Reply(request)
        try:
            self.supervisor.send(request, reply.post)
            await wait_async(reply, Deadline(None, ""))
        except BaseException:
            self.abandon(request)
            raise
        if self.events is not None and enclosing_queue.get() is not self.events:
            await asyncio.to_thread(self._deliver, self.events, None)
        self.supervisor.check(request)

    def perform(self, steps: Steps[T]) -> T:
        try:
            request = next(steps)
            while True:
                try:
                    self.ask(request)
                except BaseException as error:
                    request = steps.throw(error)
                else:
                    request = next(steps)
        except StopIteration as stop:
            result: T = stop.value
            return result

    def _ask_with_callbacks(
        self, request: Request, inbox: SimpleQueue[tuple[str, Any]], on_output: OnOutput | None
    ) -> None:
        output, post, kind = OutputDecoder(), inbox.put, ""
        events = self.watch_events(post)
        try:
            self.supervisor.send(request, post)
            while kind != "answer":
                kind, content = inbox.get()
                if kind == "events" and events is not None:
                    self._deliver(events, content)
                elif on_output is not None:
                    for stream, text in output.feed(kind, content):
                        self._call(on_output, stream, text)
        finally:
            if events is not None:
                events.waiters.remove(post)
        if events is not None:
            self._deliver(events, None)

    def _deliver(self, events: EventQueue, last: int | None) -> None:
        with self._delivering:
            for record in events.take(last):
                self._call(events.callback, record)

    def _call(self, callback: Callable[..., Any], *arguments: object) -> None:
        token = enclosing_queue.set(self.events)
        try:
            outcome = callback(*arguments)
            if is_awaitable(outcome):
                wait_for(outcome)
        finally:
            enclosing_queue.reset(token)

    def deliver_in_background(self) -> None:
        def deliver() -> None:
            try:
                if self.events is not None:
                    self._deliver(self.events, None)
            except BaseException:
                log_failure("on_event")

        try:
            if self.supervisor.lost is None:
                threads.submit(deliver)
        except RuntimeError:
            return  # The records wait for the next call.

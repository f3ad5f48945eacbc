"""Runs the tool calls and approvals that the gate asks for, and sends their answers."""

from __future__ import annotations

import threading
from collections import deque

from ._native_values import encode_native
from ._record import Record
from ._threads import is_awaitable, log_failure, start_task, threads
from ._values import decode
from ._wire import pack

TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from collections.abc import Awaitable, Callable
    from contextvars import Context
    from typing import Any

    from ._tool import Tool
    from ._wire import Wire

    Approver = Callable[["ApprovalRequest"], bool | Awaitable[bool]]

MAX_CONCURRENT_CALLS = 64
_MAX_STUCK_CALLS = 1024
_MAX_MESSAGE = 64 << 10


class ApprovalRequest(Record):
    """A call that waits for approval. If approved, the tool gets exactly these arguments."""

    __slots__ = ("arguments", "tool")
    tool: str
    arguments: dict[str, Any]


class Caller:
    """The surroundings of one run's calls."""

    __slots__ = ("blocked", "context", "ended", "loop", "running", "waiting")

    def __init__(self, context: Context, loop: AbstractEventLoop | None) -> None:
        self.context = context
        self.loop = loop
        self.blocked = threads.blocked_loop()
        self.ended = False
        self.running = 0
        self.waiting: deque[_Call] = deque()


class Dispatcher:
    """One for each sandbox. It bounds the number of calls in progress."""

    def __init__(self, wire: Wire, tools: list[Tool], approve: Approver | None) -> None:
        self.wire = wire
        self.tools = {tool.name: tool for tool in tools}
        self.approve = approve
        self._lock = threading.Lock()
        self._running = 0

    def dispatch(self, caller: Caller, head: dict[str, Any], body: bytes) -> None:
        """Takes a `call` or `approve` notice. It runs no user code, and does not wait."""
        call = (_ToolCall if head["op"] == "call" else _Approval)(self, caller, head, body)
        with self._lock:
            if caller.running >= MAX_CONCURRENT_CALLS:
                caller.waiting.append(call)
                return
            stuck = self._running - caller.running
            self._running += 1
            caller.running += 1
        if stuck >= _MAX_STUCK_CALLS:
            call.refuse(RuntimeError(f"not called: {stuck} calls of earlier runs have not ended"))
        elif call.start():
            return
        self.call_finished(caller)

    def call_finished(self, caller: Caller) -> None:
        while True:
            with self._lock:
                if caller.ended or not caller.waiting:
                    self._running -= 1
                    caller.running -= 1
                    return
                call = caller.waiting.popleft()
            if call.start():
                return

    def end(self, caller: Caller) -> None:
        """Drops the run's calls that have not started."""
        with self._lock:
            caller.ended = True
            caller.waiting.clear()


class _Call:
    __slots__ = ("_body", "_dispatcher", "_head", "caller")

    def __init__(
        self, dispatcher: Dispatcher, caller: Caller, head: dict[str, Any], body: bytes
    ) -> None:
        self._dispatcher = dispatcher
        self.caller = caller
        self._head = head
        self._body = body

    def _invoke(self, arguments: dict[str, Any]) -> object:
        raise NotImplementedError

    def _success(self, value: object) -> bytes:
        raise NotImplementedError

    def _failure(self, error: BaseException) -> bytes:
        raise NotImplementedError

    def _known_loop(self) -> AbstractEventLoop | None:
        """The loop to start on, which saves an async tool the detour through a thread."""
        return None

    def _answer(self, op: str, verdict: str, body: bytes = b"") -> bytes:
        sandbox, call = self._head.get("sandbox", 0), self._head["call"]
        head = f'{{"op":"{op}","sandbox":{sandbox},"call":{call},{verdict}}}'
        return pack(head, body, self._dispatcher.wire.max_body)

    def start(self) -> bool:
        try:
            loop = self._known_loop()
            if loop is None:
                threads.submit(self._run_in_context)
            else:
                self.caller.context.copy().run(start_task, loop, self._run_async)
        except (RuntimeError, OSError) as error:
            self.refuse(error)
            return False
        return True

    def refuse(self, error: BaseException) -> None:
        self._dispatcher.wire.send(self._failure(error))

    def _loop(self) -> AbstractEventLoop:
        return self.caller.loop or threads.loop(self.caller.blocked)

    def _run_in_context(self) -> None:
        self.caller.context.copy().run(self._run)

    def _run(self) -> None:
        if self.caller.ended:
            self._dispatcher.call_finished(self.caller)
            return
        try:
            value: Any = self._invoke(decode(self._body, strict=True))
            if is_awaitable(value):
                start_task(self._loop(), lambda: self._run_async(value))
                return
            packet = self._success(value)
        except BaseException as error:
            packet = self._failed(error)
        self._finish(packet)

    async def _run_async(self, value: Any = None) -> None:
        if value is None and self.caller.ended:
            self._dispatcher.call_finished(self.caller)
            return
        try:
            if value is None:
                value = self._invoke(decode(self._body, strict=True))
            packet = self._success(await value)
        except GeneratorExit:
            raise
        except BaseException as error:
            packet = self._failed(error)
        self._finish(packet)

    def _failed(self, error: BaseException) -> bytes:
        log_failure(f"{self._head['op']} {self._head['tool']!r}", expected=type(self) is _ToolCall)
        return self._failure(error)

    def _finish(self, packet: bytes) -> None:
        self._dispatcher.call_finished(self.caller)
        self._dispatcher.wire.send(packet)


class _ToolCall(_Call):
    __slots__ = ()

    def _known_loop(self) -> AbstractEventLoop | None:
        tool = self._dispatcher.tools.get(self._head["tool"])
        return self._loop() if tool is not None and tool._is_async else None

    def _invoke(self, arguments: dict[str, Any]) -> object:
        return self._dispatcher.tools[self._head["tool"]]._invoke(arguments)

    def _success(self, value: object) -> bytes:
        return self._answer("return", '"ok":true', encode_native(value).encode())

    def _failure(self, error: BaseException) -> bytes:
        try:
            detail = str(error)[:_MAX_MESSAGE]
        except Exception:
            detail = ""
        message = f"{type(error).__name__}: {detail}" if detail else type(error).__name__
        return self._answer("return", '"ok":false', message.encode("utf-8", "backslashreplace"))


class _Approval(_Call):
    __slots__ = ()

    def _invoke(self, arguments: dict[str, Any]) -> object:
        approve = self._dispatcher.approve
        return approve is not None and approve(
            ApprovalRequest(tool=self._head["tool"], arguments=arguments)
        )

    def _success(self, value: object) -> bytes:
        # Not merely true: "no" and an un-awaited coroutine are true as well.
        return self._answer("verdict", '"approved":true' if value is True else '"approved":false')

    def _failure(self, error: BaseException) -> bytes:
        return self._success(False)

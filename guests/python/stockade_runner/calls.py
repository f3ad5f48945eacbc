"""Tool calls in flight: sends them, matches replies to them, and lets code wait for them."""

import asyncio
from collections import deque
from collections.abc import Coroutine, Generator
from typing import Any, NoReturn

from . import values
from .host import receive, send
from .protocol import CALL, FOR_EVER, INTERRUPTED, MAX_MESSAGE, REPLY, TOO_LARGE

_MAX_OUTSTANDING = 256


class Denied(PermissionError):
    """The sandbox's policy does not allow this call."""

    __module__ = "builtins"


class ToolError(Exception):
    """The tool ran, and failed."""

    __module__ = "builtins"


class ToolCall(Coroutine[Any, Any, Any]):
    """A call that has started. It is a coroutine, because asyncio.run and create_task want one."""

    __slots__ = ("_awaited", "_body", "_cancelled", "_name", "_status", "_steps", "_waiters")

    def __init__(self, name: bytes, arguments: bytes) -> None:
        self._name = name
        self._status: bytes | None = None  # Until the reply comes.
        self._body = b""
        self._awaited = self._cancelled = False
        self._steps: Generator[Any, Any, Any] | None = None
        self._waiters: tuple[asyncio.Future[None], ...] = ()
        if len(_outstanding) < _MAX_OUTSTANDING:
            _send(self, arguments)
        else:
            _queued.append((self, arguments))

    def wait(self) -> Any:
        """Blocks, and returns the tool's result."""
        while self._status is None:
            take_reply(FOR_EVER)
        if self._status == b"ok":
            return values.decode(self._body, strict=True) if self._body else None
        if self._status == TOO_LARGE:
            raise MemoryError(f"the result of {self._name.decode()} does not fit in memory")
        failure = Denied if self._status == b"denied" else ToolError
        raise failure(self._body.decode(errors="replace"))

    def __await__(self) -> Generator[Any, Any, Any]:
        self._awaited, self._cancelled = True, False
        loop: Any = asyncio.get_running_loop()
        # While the loop has nothing else to do, a trip through it would only cost time.
        while self._status is None and not (loop._ready or loop._scheduled):
            take_reply(FOR_EVER)
        if self._status is None:
            waiter = loop.create_future()
            self._waiters += (waiter,)
            try:
                yield from waiter
            finally:
                self._cancelled = self._status is None
                self._waiters = tuple(other for other in self._waiters if other is not waiter)
        return self.wait()

    def send(self, value: Any, /) -> Any:
        if self._steps is None:
            self._steps = self.__await__()
        return self._steps.send(value)

    def throw(self, *exception: Any) -> Any:
        self._awaited = self._cancelled = True
        if self._steps is None:
            self._steps = self.__await__()
        return self._steps.throw(*exception)

    def close(self) -> None:
        if self._steps is not None:
            self._steps.close()

    def __repr__(self) -> str:
        return f"<call of {self._name.decode()}: await it to get the result>"

    def _advice(self) -> str:
        return (
            f"the call of {self._name.decode()} was not awaited: in code that has `await` or "
            "`async`, a tool's result needs `await`"
        )

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(self._advice())

    def _misused(self, *_: object) -> NoReturn:
        raise TypeError(self._advice())

    __getitem__ = __iter__ = __bool__ = _misused

    def _settle(self, status: bytes, body: bytes) -> None:
        self._status, self._body = status, body
        for waiter in self._waiters:
            if not waiter.done() and not waiter.get_loop().is_closed():
                waiter.set_result(None)


_outstanding: dict[int, ToolCall] = {}
_queued: deque[tuple[ToolCall, bytes]] = deque()
_last_id = 0


def _send(call: ToolCall, arguments: bytes) -> None:
    global _last_id
    _last_id = (_last_id + 1) & 0x3FFFFFFF
    _outstanding[_last_id] = call
    if not send(CALL, _last_id, call._name, arguments):
        del _outstanding[_last_id]
        call._settle(b"error", f"the arguments are larger than {MAX_MESSAGE}".encode())


def take_reply(timeout_ns: int) -> None:
    """Waits for one reply, to whichever call."""
    kind, number, status, body = receive(timeout_ns)
    if kind == INTERRUPTED:
        raise KeyboardInterrupt
    if kind != REPLY or number not in _outstanding:
        return
    _outstanding.pop(number)._settle(status, body)
    while _queued and len(_outstanding) < _MAX_OUTSTANDING:
        call, arguments = _queued.popleft()
        if call._cancelled and not call._waiters:
            call._settle(b"error", b"the call was cancelled before it was sent")
        else:
            _send(call, arguments)


def poll(seconds: float | None) -> None:
    """Waits on behalf of an event loop."""
    if seconds is None:
        take_reply(FOR_EVER)
    elif seconds > 0 or _outstanding:
        take_reply(int(seconds * 1e9))


def _unanswered() -> list[ToolCall]:
    return [*_outstanding.values(), *(call for call, _ in _queued)]


def finish_unawaited() -> None:
    """Lets calls complete that the code started and forgot: their effects were meant."""
    if _outstanding:
        for call in _unanswered():
            while call._status is None and not call._awaited:
                take_reply(FOR_EVER)


def abandon() -> None:
    """Call when the run has ended: its replies will never come."""
    if _outstanding or _queued:
        for call in _unanswered():
            call._status, call._body = b"error", b"the run ended before this call did"
        _outstanding.clear()
        _queued.clear()

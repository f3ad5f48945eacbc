"""Tool calls in flight: sends them, matches replies to them, and lets code wait for them."""

from __future__ import annotations

import sys
from _thread import RLock, allocate_lock
from collections import deque
from collections.abc import Callable, Coroutine, Generator
from functools import partial
from time import monotonic

from . import codec
from .host import receive, refusal, send
from .protocol import CALL, FETCH, FETCHED, FOR_EVER, INTERRUPTED, MAX_MESSAGE, REPLY, TOO_LARGE
from .tools import Denied, ToolError

if sys.platform != "wasi":
    from .linux.channel import listen

TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import Future
    from typing import Any, NoReturn

_MAX_OUTSTANDING = 256
# With one thread, whoever waits takes the replies. Otherwise a thread of the channel's does.
_ONE_THREAD = sys.platform == "wasi"


class ToolCall(Coroutine["Any", "Any", "Any"]):
    """A call that has started. It is a coroutine, because asyncio.run and create_task want one."""

    __slots__ = ("_awaited", "_body", "_cancelled", "_name", "_status", "_steps", "_waiters")
    _KIND = CALL

    def __init__(self, name: bytes, arguments: bytes) -> None:
        self._name = name
        self._status: bytes | None = None  # Until the reply comes.
        self._body = b""
        self._awaited = self._cancelled = False
        self._steps: Generator[Any, Any, Any] | None = None
        self._waiters: tuple[Callable[[], object], ...] = ()
        # A forked child must not touch the lock, which a thread of its parent may have held.
        if reason := refusal():
            self._status, self._body = b"error", reason.encode()
            return
        with _lock:
            if len(_outstanding) < _MAX_OUTSTANDING:
                _send(self, arguments)
            else:
                _queued.append((self, arguments))

    def _add_waiter(self, wake: Callable[[], object]) -> bool:
        """Returns False if there is nothing left to wait for."""
        with _lock:
            if self._status is not None:
                return False
            self._waiters += (wake,)
            return True

    def _block(self) -> None:
        if _ONE_THREAD:
            while self._status is None:
                _take_reply(FOR_EVER)
        elif self._status is None:
            settled = allocate_lock()
            settled.acquire()
            if self._add_waiter(settled.release):
                settled.acquire()

    def wait(self) -> Any:
        """Blocks, and returns the tool's result."""
        self._block()
        if self._status == b"ok":
            return codec.decode(self._body, strict=True) if self._body else None
        if self._status == TOO_LARGE:
            raise MemoryError(f"the result of {self._name.decode()} does not fit in memory")
        failure = Denied if self._status == b"denied" else ToolError
        raise failure(self._body.decode(errors="replace"))

    def __await__(self) -> Generator[Any, Any, Any]:
        self._awaited, self._cancelled = True, False
        loop: Any = sys.modules["asyncio"].get_running_loop()
        # While the loop has nothing else to do, a trip through it would only cost time.
        while _ONE_THREAD and self._status is None and not (loop._ready or loop._scheduled):
            _take_reply(FOR_EVER)
        if self._status is None:
            waiter = loop.create_future()
            wake = partial(_wake, waiter)
            try:
                if self._add_waiter(wake):
                    yield from waiter
            finally:
                with _lock:
                    self._cancelled = self._status is None
                    self._waiters = tuple(other for other in self._waiters if other is not wake)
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
        self._body = body
        self._status = status
        waiters, self._waiters = self._waiters, ()
        for wake in waiters:
            wake()


class Fetch(ToolCall):
    """An HTTP exchange, for the guest that has one thread and no sockets. Its name is its head."""

    __slots__ = ()
    _KIND = FETCH

    def outcome(self, timeout: float | None) -> tuple[bytes, bytes]:
        """Blocks, and returns the head and the body of Fetched."""
        self._awaited = True
        deadline = None if timeout is None else monotonic() + timeout
        while self._status is None:
            if deadline is not None and monotonic() >= deadline:
                self._cancelled = True
                raise TimeoutError("timed out")
            poll(None if deadline is None else max(deadline - monotonic(), 0))
        return self._status, self._body


def _wake(waiter: Future[None]) -> None:
    loop = waiter.get_loop()
    try:
        if _ONE_THREAD:
            _finish(waiter)
        else:
            loop.call_soon_threadsafe(_finish, waiter)
    except RuntimeError:
        if not loop.is_closed():
            raise


def _finish(waiter: Future[None]) -> None:
    if not waiter.done():
        waiter.set_result(None)


# It guards the three below, and each call's waiters.
_lock = RLock()
_outstanding: dict[int, ToolCall] = {}
_queued: deque[tuple[ToolCall, bytes]] = deque()
_last_id = 0


def _send(call: ToolCall, arguments: bytes) -> None:
    global _last_id
    if reason := refusal():
        call._settle(b"error", reason.encode())
        return
    if not _ONE_THREAD:
        listen(_deliver)
    number = _last_id = (_last_id + 1) & 0x3FFFFFFF
    # Listed only once it is sent: a signal handler may raise first, and no reply would ever come.
    # The caller holds the lock, so the reply cannot be delivered in between.
    if send(call._KIND, number, call._name, arguments):
        _outstanding[number] = call
    else:
        call._settle(b"error", f"the arguments are larger than {MAX_MESSAGE}".encode())


def _take_reply(timeout_ns: int) -> None:
    """Waits for one reply, to whichever call."""
    kind, number, status, body = receive(timeout_ns)
    if kind == INTERRUPTED:
        raise KeyboardInterrupt
    if kind in (REPLY, FETCHED):
        _deliver(number, status, body)


def _deliver(number: int, status: bytes, body: bytes) -> None:
    with _lock:
        if number not in _outstanding:
            return
        _outstanding.pop(number)._settle(status, body)
        while _queued and len(_outstanding) < _MAX_OUTSTANDING:
            call, arguments = _queued.popleft()
            if call._cancelled and not call._waiters:
                call._settle(b"error", b"the call was cancelled before it was sent")
            else:
                _send(call, arguments)


def poll(seconds: float | None) -> None:
    """Waits on behalf of an event loop that has the only thread."""
    if seconds is None:
        _take_reply(FOR_EVER)
    elif seconds > 0 or _outstanding:
        _take_reply(int(seconds * 1e9))


def _unanswered() -> list[ToolCall]:
    with _lock:
        return [*_outstanding.values(), *(call for call, _ in _queued)]


def finish_unawaited() -> None:
    """Lets calls complete that the code started and forgot: their effects were meant."""
    if _outstanding or not _ONE_THREAD:
        for call in _unanswered():
            if not call._awaited:
                call._block()


def abandon() -> None:
    """Call when the run has ended: its replies will never come."""
    with _lock:
        if _outstanding or _queued:
            for call in _unanswered():
                call._settle(b"error", b"the run ended before this call did")
            _outstanding.clear()
            _queued.clear()

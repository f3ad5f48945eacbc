"""What Process and AsyncProcess share.

Each operation is a generator that yields the replies it has to wait for. A reply outlives a wait
that is timed out or interrupted, and the next call takes it up, so no output is ever lost.
"""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Sequence

from ._errors import Closed, InvalidInput
from ._session import as_bytes, quote

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Generator
    from typing import Literal, TypeVar

    from ._file_steps import Data
    from ._session import Session
    from ._supervisor import Request

    T = TypeVar("T")
    Waits = Generator["Reply", None, T]
    Command = str | Sequence[str | os.PathLike[str]]

_WRITE_SIZE = 1 << 20
_LAST_SIGNAL = 64


class Output(bytes):
    """A piece of a background process's output. It is empty once there will be no more."""

    stream: Literal["stdout", "stderr"] = "stdout"
    dropped_bytes: int = 0
    """How much unread output before this piece went past `limits.output`."""


class Reply:
    """A request that is under way. Each of `waiters` is called, on any thread, once it is done."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.is_done = False
        self.waiters: list[Callable[[], object]] = []

    def post(self, _item: object) -> None:
        self.is_done = True
        for wake in self.waiters.copy():
            wake()


class Deadline:
    def __init__(self, timeout: float | None, failure: str) -> None:
        if isinstance(timeout, bool) or not isinstance(timeout, int | float | None):
            raise TypeError(f"timeout must be a number of seconds, not {type(timeout).__name__}")
        if timeout is not None and not timeout >= 0:
            raise InvalidInput("timeout must be 0 seconds or more")
        self._end = None if timeout is None else time.monotonic() + min(timeout, 1e9)
        self.error = TimeoutError(f"{failure} within {timeout} seconds")

    def left(self) -> float | None:
        return None if self._end is None else max(0.0, self._end - time.monotonic())


def start_request(session: Session, command: Command) -> Request:
    if isinstance(command, str):
        words, fields, body = [command], "", as_bytes("the command", command)
    elif isinstance(command, Sequence) and not isinstance(command, bytes | bytearray):
        words = [os.fspath(word) if isinstance(word, os.PathLike) else word for word in command]
        fields, body = f',"argv":[{",".join(quote("an argument", word) for word in words)}]', b""
    else:
        raise TypeError(f"command must be a str or a list of them, not {type(command).__name__}")
    if not words or not words[0].strip():
        raise InvalidInput("the command is empty")
    if any("\0" in word for word in words):
        raise InvalidInput("a command cannot hold a NUL character")
    return session.request("process", f',"request":{{"action":"start"{fields}}}', body)


class ProcessSteps:
    def __init__(self, session: Session, started: Request) -> None:
        self._session = session
        self._number = int(started.answer["result"]["process"])
        self._lock = threading.RLock()
        self._reading: Reply | None = None
        self._writing: Reply | None = None
        self._waiting: Reply | None = None
        self._has_read_all = False

    def write(self, data: Data, end: bool) -> Waits[None]:
        content = as_bytes("data", data)
        for offset in range(0, max(len(content), 1), _WRITE_SIZE):
            # Otherwise writes that time out would pile up in the sandbox.
            if self._writing is not None:
                yield self._writing
            fields = ',"end":true' if end and offset + _WRITE_SIZE >= len(content) else ""
            reply = self._send("write", fields, content[offset : offset + _WRITE_SIZE])
            self._writing = reply
            yield from self._result_of(reply)

    def read(self) -> Waits[Output]:
        while not self._has_read_all:
            with self._lock:
                reply = self._reading = self._reading or self._send("read")
            head = yield from self._result_of(reply)
            with self._lock:
                if self._reading is not reply:
                    continue  # Another reader took this piece.
                self._reading, self._has_read_all = None, head.get("stream") == "end"
            if reply.request.reply:
                output = Output(reply.request.reply)
                output.stream = "stderr" if head.get("stream") == "stderr" else "stdout"
                output.dropped_bytes = _integer(head.get("dropped"), 0)
                return output
        return Output()

    def wait(self) -> Waits[int]:
        with self._lock:
            reply = self._waiting = self._waiting or self._send("wait")
        return _integer((yield from self._result_of(reply)).get("exit_code"), 1)

    def kill(self, signal: int) -> Waits[None]:
        if isinstance(signal, bool) or not isinstance(signal, int):
            raise TypeError(f"signal must be a number, not {type(signal).__name__}")
        if not 1 <= signal <= _LAST_SIGNAL:
            raise InvalidInput(f"there is no signal {signal}")
        try:
            yield from self._result_of(self._send("kill", f',"signal":{int(signal)}'))
        except Closed:
            return  # It went with its sandbox.

    def _send(self, action: str, fields: str = "", body: bytes = b"") -> Reply:
        head = f',"request":{{"action":"{action}","process":{self._number}{fields}}}'
        reply = Reply(self._session.request("process", head, body))
        self._session.supervisor.send(reply.request, reply.post)
        return reply

    def _result_of(self, reply: Reply) -> Waits[dict[str, object]]:
        # In a forked child, the parent's requests are never answered.
        if self._session.supervisor.lost is None:
            yield reply
        self._session.supervisor.check(reply.request)
        result = reply.request.answer["result"]
        return result if isinstance(result, dict) else {}


def _integer(claimed: object, otherwise: int) -> int:
    """The fields of a reply come from inside the sandbox."""
    return claimed if isinstance(claimed, int) else otherwise

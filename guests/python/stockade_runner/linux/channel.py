"""The socket to the agent.

Only the process that the agent started uses it. Any of its threads may send. The main thread reads
it until the first tool call, and from then on a thread of its own does, which no signal handler
can stop in the middle of a message.
"""

from __future__ import annotations

import os
from _thread import RLock, start_new_thread
from posix import _exit, getpid, write

from ..interrupts import uninterruptible
from ..protocol import DONE, MAX_MESSAGE_SIZE, REPLY, SETUP, TOO_LARGE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from queue import SimpleQueue
    from typing import BinaryIO

    Message = tuple[int, int, bytes, bytes]

_DESCRIPTOR = 3
_PIECE = 1 << 16

_owner = 0
_input: BinaryIO
_inbox: SimpleQueue[Message]
_listener: list[int] = []  # The reading thread's id, once there is one.
_sending = RLock()
_in_run = False


def open_channel() -> None:
    global _owner, _input
    _owner = getpid()
    _input = open(_DESCRIPTOR, "rb", _PIECE, closefd=False)  # noqa: SIM115
    os.set_inheritable(_DESCRIPTOR, False)


def close_in_child() -> None:
    """Call after each fork. In a grandchild the descriptor's number may be another file's."""
    global _owner
    if _owner:
        _owner = 0
        os.close(_DESCRIPTOR)


def in_child() -> bool:
    return getpid() != _owner


def refusal() -> str:
    """Says why no tool can be called from here and now, if that is so."""
    if in_child():
        return (
            "tools cannot be called from a child process: call them in the main process or its "
            "threads, and pass the results on"
        )
    return "" if _in_run else "tools can only be called during a run, and the run has ended"


def end_run() -> None:
    global _in_run
    with _sending:
        _in_run = False


def send(kind: int, number: int, head: bytes, body: bytes, /) -> bool:
    """Returns False, having sent nothing, if the message is too large."""
    if len(head) + len(body) > MAX_MESSAGE_SIZE:
        return False
    if not in_child():
        sizes = kind | number << 32 | len(head) << 64 | len(body) << 96
        message = b"".join((sizes.to_bytes(16, "little"), head, body))
        with _sending:
            if _in_run or kind == DONE:
                uninterruptible(_write, memoryview(message))
    return True


def _write(message: memoryview) -> None:
    """Writes it all, even if a signal handler of the code's raises meanwhile."""
    written: list[int] = []
    raised = None
    while (done := sum(written)) < len(message):
        try:
            # Within one call, no handler can run between the write and the record of it.
            written.extend(map(write, [_DESCRIPTOR], [message[done:]]))
        except BaseException as error:
            if isinstance(error, OSError) and error.errno is not None:
                _exit(1)
            raised = error
    if raised is not None:
        raise raised


def receive(timeout_ns: int, /) -> Message:
    """Waits for what the runner is to do next, however long that takes."""
    global _in_run
    message = _inbox.get() if _listener else _read()
    _in_run = message[0] not in (SETUP, REPLY)
    return message


def listen(on_reply: Callable[[int, bytes, bytes], None]) -> None:
    """Has replies delivered from now on. Call it during a run, and from one thread at a time."""
    if not _listener:
        uninterruptible(_start_listening, on_reply)


def _start_listening(on_reply: Callable[[int, bytes, bytes], None]) -> None:
    global _inbox
    from _queue import SimpleQueue

    _inbox = SimpleQueue()
    # As in _write: a handler that raised before the record of it would cause a second thread.
    _listener.extend(map(start_new_thread, [_listen], [(on_reply, _inbox)]))


def _listen(on_reply: Callable[[int, bytes, bytes], None], inbox: SimpleQueue[Message]) -> None:
    try:
        while True:
            message = _read()
            if message[0] == REPLY:
                on_reply(*message[1:])
            else:
                inbox.put(message)
            del message
    finally:
        # Without this thread the runner is deaf.
        _exit(1)


def _read() -> Message:
    header = _take(16)
    kind, number, *sizes = (int.from_bytes(header[i : i + 4], "little") for i in (0, 4, 8, 12))
    parts = []
    try:
        for size in sizes:
            parts.append(_take(size))
    except MemoryError:
        left = sum(sizes[len(parts) :])
        while left:
            left -= len(_take(min(left, _PIECE)))
        return kind, number, TOO_LARGE, b""
    return kind, number, parts[0], parts[1]


def _take(size: int) -> bytes:
    data = _input.read(size)
    if len(data) < size:
        _exit(0)
    return data

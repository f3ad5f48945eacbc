"""Packets on a socket, in the format of docs/protocols.md."""

from __future__ import annotations

# `socket` itself takes milliseconds to import, and adds nothing that is needed here.
import _socket
import struct
import threading
from collections import deque
from queue import SimpleQueue

from ._errors import InvalidInput
from ._values import parse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_HEAD = 1 << 20
MAX_BODY = 512 << 20
_SIZES = struct.Struct("<II")
_READ_SIZE = 64 << 10
# Linux sends this much whole or not at all.
_DIRECT_SIZE = 16 << 10
_DIRECT_FLAGS = _socket.MSG_DONTWAIT | _socket.MSG_NOSIGNAL


def pack(head: str, body: bytes = b"", max_body: int = MAX_BODY) -> bytes:
    encoded = head.encode()
    if len(encoded) > MAX_HEAD:
        raise InvalidInput("a name or a path is longer than 1 MiB")
    if len(body) > max_body:
        limit = f"{max_body / (1 << 20):g} MiB"
        raise InvalidInput(f"{len(body)} bytes are too much to send at once; the limit is {limit}")
    return _SIZES.pack(len(encoded), len(body)) + encoded + body


class Wire:
    """Any thread may send; one thread receives.

    Sending never waits for the peer. What cannot go out at once is left to a writer thread, so
    that neither Ctrl-C nor a cancelled task can leave half a packet behind.
    """

    def __init__(self, socket: _socket.socket) -> None:
        socket.setblocking(True)
        self.max_body = MAX_BODY  # A server may take less.
        self._socket = socket
        self._received = b""
        self._position = 0
        # Re-entrant, because a signal handler may send while its thread is sending.
        self._lock = threading.RLock()
        self._backlog: deque[bytes] = deque()
        self._wake: SimpleQueue[bool] = SimpleQueue()
        threading.Thread(target=self._write_backlog, name="stockade-writer", daemon=True).start()

    def send(self, packet: bytes) -> bool:
        """Returns whether it has gone at once. The receiving thread reports a broken socket."""
        with self._lock:
            if self._backlog or len(packet) > _DIRECT_SIZE:
                self.send_later(packet)
                return False
            try:
                sent = self._socket.send(packet, _DIRECT_FLAGS)
            except OSError:
                sent = 0
            if sent < len(packet):
                self._backlog.appendleft(packet[sent:])
                self._wake.put(True)
            return sent == len(packet)

    def send_later(self, packet: bytes) -> None:
        """Takes no lock, so a finaliser may call it."""
        self._backlog.append(packet)
        self._wake.put(True)

    def receive(self) -> tuple[dict[str, Any], bytes]:
        """Raises EOFError or OSError once the peer has gone."""
        head_size, body_size = _SIZES.unpack(self._read(_SIZES.size))
        if head_size > MAX_HEAD or body_size > MAX_BODY:
            raise ValueError("the peer sent an oversize packet")
        return parse(self._read(head_size).decode()), self._read(body_size)

    def close(self) -> None:
        """For the receiving thread, when it is done."""
        self._shut_down()
        self._wake.put(False)

    def disown(self) -> None:
        """For a forked child: closes its copy of the socket, and leaves the parent's alone."""
        self._lock = threading.RLock()
        self._socket.close()

    def _read(self, size: int) -> bytes:
        start = self._position
        if start + size <= len(self._received):
            self._position += size
            return self._received[start : start + size]
        parts = []
        chunk = self._received[start:]
        while len(chunk) < size:
            parts.append(chunk)
            size -= len(chunk)
            chunk = self._socket.recv(_READ_SIZE)
            if not chunk:
                raise EOFError
        parts.append(chunk[:size])
        self._received, self._position = chunk, size
        return b"".join(parts)

    def _write_backlog(self) -> None:
        while self._wake.get():
            while self._write_one():
                pass
        with self._lock:
            self._socket.close()

    def _write_one(self) -> bool:
        # The packet stays in the backlog until it is out, which keeps direct senders away.
        with self._lock:
            if not self._backlog:
                return False
            packet = self._backlog[0]
        try:
            self._socket.sendall(packet, _socket.MSG_NOSIGNAL)
        except OSError:
            self._shut_down()
        self._backlog.popleft()
        return True

    def _shut_down(self) -> None:
        try:
            self._socket.shutdown(_socket.SHUT_RDWR)
        except OSError:
            return

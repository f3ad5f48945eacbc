"""A client's frames of a WebSocket (RFC 6455) that carries a stream of bytes."""

from __future__ import annotations

import os

_BINARY, _CLOSE, _PING, _PONG = 2, 8, 9, 10
_SIZE_BYTES = {126: 2, 127: 8}


def write_frame(payload: bytes, opcode: int = _BINARY) -> bytes:
    size, mask = len(payload), os.urandom(4)
    short = size if size < 126 else 126 if size < 1 << 16 else 127
    longer = size.to_bytes(_SIZE_BYTES[short]) if short in _SIZE_BYTES else b""
    masked = int.from_bytes(payload) ^ int.from_bytes((mask * (size // 4 + 1))[:size])
    return bytes([0x80 | opcode, 0x80 | short]) + longer + mask + masked.to_bytes(size)


class FrameReader:
    def __init__(self) -> None:
        self.reason: str | None = None
        """Why the server has ended the connection, once it has. It may be empty."""
        self._unread = b""
        self._left = 0

    def feed(self, received: bytes, data: bytearray, answers: bytearray) -> None:
        """Adds the messages' bytes to `data`, and the frames to send back to `answers`."""
        rest = memoryview(self._unread + received)
        while rest and self.reason is None:
            if self._left:
                part = rest[: self._left]
                data += part
                self._left -= len(part)
                rest = rest[len(part) :]
            elif taken := self._start_frame(rest, answers):
                rest = rest[taken:]
            else:
                break
        self._unread = bytes(rest)
        if not received and self.reason is None:
            self.reason = ""

    def _start_frame(self, rest: memoryview, answers: bytearray) -> int:
        """Takes a message's head or a whole control frame. Gives 0 if more has to come."""
        if len(rest) < 2 or len(rest) < (start := 2 + _SIZE_BYTES.get(rest[1], 0)):
            return 0
        opcode, size = rest[0] & 0x0F, int.from_bytes(rest[2:start]) if start > 2 else rest[1]
        if opcode < _CLOSE:
            self._left = size
            return start
        if len(rest) < start + size:
            return 0
        payload = bytes(rest[start : start + size])
        if opcode == _PING:
            answers += write_frame(payload, _PONG)
        elif opcode == _CLOSE:
            self.reason = payload[2:].decode(errors="replace")
        return start + size

"""For the modules that the command line runs beside itself: see src/cli/python_helper.h."""

from __future__ import annotations

import _socket
import json
import os
import signal
from collections.abc import Iterator
from typing import Any

from ._wire import Wire, pack

_SOCKET = 3


class Command:
    """The command that has started this process."""

    def __init__(self) -> None:
        # Ctrl-C is for the command, which then closes the socket.
        signal.signal(signal.SIGINT, lambda *_: None)
        os.set_inheritable(_SOCKET, False)
        self.wire = Wire(_socket.socket(fileno=_SOCKET))
        self.settings: dict[str, Any] = json.loads(self.wire.receive()[1])

    def send(self, head: dict[str, Any], text: str = "") -> None:
        self.wire.send(pack(json.dumps(head), text.encode(errors="backslashreplace")))

    def packets(self) -> Iterator[tuple[dict[str, Any], bytes]]:
        """Until the command has gone."""
        while True:
            try:
                yield self.wire.receive()
            except (EOFError, OSError):
                return

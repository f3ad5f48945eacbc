"""An event loop with no descriptors and no threads: only timers and tool replies wake it."""

import asyncio
from collections.abc import Callable
from typing import Any

from . import absent


class _Selector:
    def __init__(self, poll: Callable[[float | None], None]) -> None:
        self.select = poll


class EventLoop(asyncio.BaseEventLoop):
    def __init__(self, poll: Callable[[float | None], None]) -> None:
        """`poll` takes a tool's reply if one comes within so many seconds."""
        super().__init__()
        self._selector = _Selector(poll)

    def _process_events(self, events: None) -> None:
        pass

    def _write_to_self(self) -> None:
        pass

    async def shutdown_default_executor(self, timeout: float | None = None) -> None:
        """The executor's work was done when it was submitted."""

    async def _make_subprocess_transport(self, *args: Any, **kwargs: Any) -> Any:
        absent.no_processes()

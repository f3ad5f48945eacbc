"""An event loop with no descriptors and no threads: only timers and tool replies wake it."""

import asyncio
from typing import Any

from .. import calls
from . import absent


class _Selector:
    select = staticmethod(calls.poll)


class EventLoop(asyncio.BaseEventLoop):
    def __init__(self) -> None:
        super().__init__()
        self._selector = _Selector()

    def _process_events(self, events: None) -> None:
        pass

    def _write_to_self(self) -> None:
        pass

    async def shutdown_default_executor(self, timeout: float | None = None) -> None:
        """The executor's work was done when it was submitted."""

    async def _make_subprocess_transport(self, *args: Any, **kwargs: Any) -> Any:
        absent.no_processes()

"""Audit records on their way to `on_event`."""

from __future__ import annotations

from collections import deque
from contextvars import ContextVar

from ._values import parse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from ._supervisor import Post

    OnEvent = Callable[[dict[str, Any]], object]

MAX_BACKLOG = 128 << 20

# Set within a sandbox's tools and callbacks. Their own requests leave delivery to the call that
# encloses them, which may be in the middle of delivering.
enclosing_queue: ContextVar[EventQueue | None] = ContextVar("stockade_events", default=None)


class EventQueue:
    """The reader thread adds records. The callers that wait on the sandbox deliver them."""

    def __init__(self, callback: OnEvent) -> None:
        self.callback = callback
        self.waiters: list[Post] = []
        self._records: deque[tuple[int, bytes]] = deque()
        self._count = 0
        self._bytes_added = self._bytes_taken = 0  # Each has one writer, and so needs no lock.

    @property
    def is_overfull(self) -> bool:
        return self._bytes_added - self._bytes_taken > MAX_BACKLOG

    def add(self, record: bytes) -> bool:
        """Returns False if nobody waits."""
        self._count += 1
        self._bytes_added += len(record)
        self._records.append((self._count, record))
        # A waiter that leaves meanwhile takes all records as it goes.
        for post in self.waiters[:1]:
            post(("events", self._count))
            return True
        return False

    def take(self, last: int | None) -> Iterator[dict[str, Any]]:
        """Yields the records up to number `last`, or all that are there. For one taker at once."""
        last = self._count if last is None else last
        while self._records and self._records[0][0] <= last:
            record = self._records.popleft()[1]
            self._bytes_taken += len(record)
            yield parse(record.decode())

"""All that the runner needs from the tier that it runs on."""

from .wasm.absent import explain_missing_module
from .wasm.event_loop import EventLoop
from .wasm.native import lock_reserve, receive, send, unlock_reserve
from .wasm.time_zone import tzset

__all__ = [
    "EventLoop",
    "explain_missing_module",
    "lock_reserve",
    "receive",
    "send",
    "tzset",
    "unlock_reserve",
]

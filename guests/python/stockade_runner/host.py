"""All that the runner needs from the tier that it runs on."""

import sys

if sys.platform == "wasi":
    from .wasm.absent import explain_missing_module
    from .wasm.native import lock_reserve, receive, reseed_sqlite, send, unlock_reserve
    from .wasm.process import end_run, exit_if_child, refusal, warm_up
    from .wasm.time_zone import tzset
else:
    from .linux.channel import receive, refusal, send
    from .linux.preload import warm_up
    from .linux.process import (
        end_run,
        exit_if_child,
        explain_missing_module,
        lock_reserve,
        reseed_sqlite,
        tzset,
        unlock_reserve,
    )

__all__ = [
    "end_run",
    "exit_if_child",
    "explain_missing_module",
    "lock_reserve",
    "receive",
    "refusal",
    "reseed_sqlite",
    "send",
    "tzset",
    "unlock_reserve",
    "warm_up",
]

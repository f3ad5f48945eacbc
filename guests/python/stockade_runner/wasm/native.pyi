"""The functions of guests/python/shim."""

from collections.abc import Callable

def send(kind: int, number: int, head: bytes, body: bytes, /) -> bool:
    """Returns False, having sent nothing, if the message is too large."""

def receive(timeout_ns: int, /) -> tuple[int, int, bytes, bytes]:
    """Returns a kind, an id, a head and a body."""

def lock_reserve() -> None:
    """Puts some memory out of reach, until `unlock_reserve`."""

def unlock_reserve() -> None: ...
def make_immortal(value: object, /) -> None:
    """Stops counting references to the value, and takes it out of the garbage collector's sight."""

def set_time_zone(period: Callable[[int], tuple[int, bool, str]], /) -> None:
    """`period` maps a timestamp to an offset, whether it is summer time, and a lasting name."""

def reseed_sqlite() -> None: ...

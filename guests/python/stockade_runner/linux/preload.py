"""Imports environment.preload as the interpreter starts."""

from __future__ import annotations

import sys

from .. import imports, lazy, streams

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .zygote import Zygote

_failure = ""
_zygote: Zygote | None = None


def load(arguments: list[str]) -> None:
    """Takes the modules' names, after `--zygote` if a snapshot is wanted.

    A zygote's call returns again in each process that is restored from its snapshot.
    """
    global _failure, _zygote
    if arguments[0] == "--zygote":
        from . import zygote

        _zygote = zygote.Zygote()
    for name in arguments[1:] if _zygote else arguments:
        try:
            imports.import_safely(name)
        except BaseException as error:
            _failure = f"cannot import {name} ({type(error).__name__}: {error})"
            return
    if _zygote is not None:
        for name in ("codec", "displays", "randomness", "report"):
            getattr(lazy, name)
        if _zygote.freeze():
            _zygote = None
            vars(sys)["stdin"] = None  # It would remember where the zygote's had got to.
            streams.restore()
            lazy.randomness.renew()


def warm_up() -> bytes:
    """Answers Warm. A zygote sends its snapshot, or gives the reason why it has none."""
    if _failure:
        raise ImportError(_failure)
    return b"" if _zygote is None else _zygote.send_snapshot().encode(errors="replace")

"""Imports environment.preload as the interpreter starts."""

from __future__ import annotations

import os
import site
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
    _expect_mounts()
    if _zygote is not None:
        for name in ("codec", "displays", "randomness", "report"):
            getattr(lazy, name)
        if _zygote.freeze():
            _zygote = None
            vars(sys)["stdin"] = None  # It would remember where the zygote's had got to.
            streams.restore()
            lazy.randomness.renew()


def _expect_mounts() -> None:
    """`site` skips the folders that are not there, and a zygote has no mounts."""
    folders: list[str] = []
    for packages in filter(os.path.isdir, site.getsitepackages()):
        for name in sorted(os.listdir(packages)):
            if name.endswith(".pth"):
                folders += _absolute_lines(f"{packages}/{name}")
    sys.path += [folder for folder in dict.fromkeys(folders) if folder not in sys.path]


def _absolute_lines(path: str) -> list[str]:
    try:
        with open(path, errors="replace") as lines:
            return [line.rstrip() for line in lines if line.startswith("/")]
    except OSError:
        return []


def warm_up() -> bytes:
    """Answers Warm. A zygote sends its snapshot, or gives the reason why it has none."""
    if _failure:
        raise ImportError(_failure)
    return b"" if _zygote is None else _zygote.send_snapshot().encode(errors="replace")

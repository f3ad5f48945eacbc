"""Brings the interpreter to the state that is snapshotted. Runs once, at build time."""

import _random
import errno
import gc
import importlib
import logging
import os
import random
import site
import time
from collections.abc import Callable
from types import CodeType

from .. import lazy, runner, sources
from ..protocol import RUN
from ..tools import Denied
from . import absent, time_zone, web
from .native import make_immortal

# Importing these now makes them free in every sandbox. None may draw random numbers as it loads.
_PRELOADED = """
    _strptime array base64 bisect calendar cmath collections copy csv dataclasses datetime decimal
    encodings.ascii encodings.idna encodings.latin_1 encodings.utf_8_sig enum fractions functools
    glob hashlib heapq hmac itertools json math operator pathlib pickle pprint queue re shutil
    sqlite3 statistics string struct tempfile textwrap typing unicodedata urllib.parse uuid zlib
"""
# The runner's source is gone once the snapshot is taken.
_LAZY = "awaited_arguments calls codec displays loops moves randomness report top_level_return"
# The interpreter rewrites bytecode during its first executions, which would copy those pages.
_WARM_UP = (
    b"1+1",
    b"import asyncio\nx = [1, 'a', await asyncio.sleep(0)]\n{'x': x}",
    b"del asyncio, x",
)
_WARM_UP_ROUNDS = 100

_started = False


def prepare() -> Callable[[], None]:
    """Returns the function that serves one run."""
    for name in _PRELOADED.split():
        importlib.import_module(name)
    time.tzset = time_zone.tzset
    absent.install()
    web.install()
    _raise_denied_for_files()
    site.setquit()
    site.sethelper()
    os.environ["HOME"] = "/workspace"
    runner.install()
    for name in _LAZY.split():
        getattr(lazy, name)
    for _ in range(_WARM_UP_ROUNDS):
        for code in _WARM_UP:
            failure, _value = runner.run(RUN, b"", code)
            if failure:
                raise RuntimeError(failure)
    sources.number_from(0)
    gc.collect()
    _make_everything_immortal()
    gc.collect()
    return _serve


def _serve() -> None:
    global _started
    if not _started:
        _started = True
        # These would otherwise be the same in all sandboxes that share a snapshot.
        _random.Random.seed(random._inst, int.from_bytes(os.urandom(32)))
        vars(logging)["_startTime"] = time.time_ns()
    runner.serve()


def _raise_denied_for_files() -> None:
    """Here only the gate refuses a file. CPython picks an OSError's class from this table."""
    [classes] = [
        table
        for table in gc.get_referrers(FileExistsError)
        if type(table) is dict and table.get(errno.EEXIST) is FileExistsError
    ]
    classes[errno.EACCES] = classes[errno.EROFS] = Denied


def _make_everything_immortal() -> None:
    """Counting references and collecting garbage both write to objects, and so copy their pages."""
    pending = gc.get_objects()
    seen = {id(pending)}
    while pending:
        value = pending.pop()
        if id(value) in seen:
            continue
        seen.add(id(value))
        pending += gc.get_referents(value)
        if isinstance(value, CodeType):
            pending += (value.co_consts, value.co_names, value.co_filename, value.co_qualname)
        elif type(value) is dict:
            pending += value
        make_immortal(value)

"""Brings the interpreter to the state that is snapshotted. Runs once, at build time."""

import gc
import importlib
import time
from collections.abc import Callable
from types import CodeType

from .. import runner, sources
from . import absent, time_zone
from .native import make_immortal

# Importing these now makes them free in every sandbox. None may draw random numbers as it loads.
_PRELOADED = """
    _strptime array base64 bisect calendar cmath collections copy csv dataclasses datetime decimal
    encodings.ascii encodings.idna encodings.latin_1 encodings.utf_8_sig enum fractions functools
    glob hashlib heapq hmac itertools json math operator pathlib pickle pprint queue re shutil
    sqlite3 statistics string struct tempfile textwrap typing unicodedata urllib.parse uuid zlib
"""
# The interpreter rewrites bytecode during its first executions, which would copy those pages.
_WARM_UP = (
    b"1+1",
    b"import asyncio\nx = [1, 'a', await asyncio.sleep(0)]\n{'x': x}",
    b"del asyncio, x",
)
_WARM_UP_ROUNDS = 100


def prepare() -> Callable[[], None]:
    """Returns the function that serves one run."""
    for name in _PRELOADED.split():
        importlib.import_module(name)
    time.tzset = time_zone.tzset
    absent.install()
    runner.install()
    for _ in range(_WARM_UP_ROUNDS):
        for code in _WARM_UP:
            failure, _value = runner.run(b"", code)
            if failure:
                raise RuntimeError(failure)
    sources.restart_numbering()
    gc.collect()
    _make_everything_immortal()
    gc.collect()
    return runner.serve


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

"""Brings the interpreter to the state that is snapshotted. Runs once, at build time."""

import gc
import importlib
import sys
import time
from collections.abc import Callable

from .. import runner, sources
from . import absent, time_zone

# Importing these now makes them free in every sandbox. None may draw random numbers as it loads.
_PRELOADED = """
    _strptime array base64 bisect calendar cmath collections copy csv dataclasses datetime decimal
    encodings.ascii encodings.idna encodings.latin_1 encodings.utf_8_sig enum fractions functools
    glob hashlib heapq hmac itertools json math operator pathlib pickle pprint queue re shutil
    sqlite3 statistics string struct tempfile textwrap typing unicodedata urllib.parse uuid zlib
"""
# The interpreter rewrites bytecode during its first executions, which would copy those pages.
_WARM_UP = (b"1+1", b"x = [1, 'a']\n{'x': x}", b"del x")
_WARM_UP_ROUNDS = 100


def prepare() -> Callable[[], None]:
    """Returns the function that serves one run."""
    for name in _PRELOADED.split():
        importlib.import_module(name)
    sys.path.remove("/build")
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
    return runner.serve

"""Keeps build products in the user's cache folder, keyed by the content of their inputs."""

import fcntl
import hashlib
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from tools.guests.errors import BuildError

# A path stands for the content of that file or folder, wherever it lies.
Input = str | bytes | Path

_KEPT_PER_PRODUCT = 3
# Another build may still be reading an entry that it was handed this recently.
_IN_USE_SECONDS = 3600


def root() -> Path:
    base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(base).absolute() / "stockade"


def cached(name: str, inputs: Iterable[Input], make: Callable[[Path], object]) -> Path:
    """Returns the file or folder `name` as `make(path)` writes it for these inputs.

    `inputs` must cover all that `make` depends on, its own source file included. `make` may leave
    scratch files beside `path`; they are removed.
    """
    shelf = root() / "build" / name
    entry = shelf / _key(inputs)
    try:
        shelf.mkdir(parents=True, exist_ok=True)
        lock = (shelf / ".lock").open("w")
    except OSError as error:
        raise BuildError(f"{error}: set XDG_CACHE_HOME to a folder that you can write") from None
    with lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        shutil.rmtree(shelf / ".scratch", ignore_errors=True)  # That of a killed build.
        if not (entry / name).exists():
            print(f"Building {name}", file=sys.stderr, flush=True)
            _make_entry(entry, name, make)
        os.utime(entry)
        _prune(shelf)
    return entry / name


def _make_entry(entry: Path, name: str, make: Callable[[Path], object]) -> None:
    # The product appears by a rename, so a killed build leaves no half of one.
    scratch = entry.with_name(".scratch")
    scratch.mkdir()
    try:
        make(scratch / name)
        entry.mkdir(exist_ok=True)
        (scratch / name).rename(entry / name)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _prune(shelf: Path) -> None:
    entries = [(path.stat().st_mtime, path) for path in shelf.iterdir() if path.is_dir()]
    for used, path in sorted(entries, reverse=True)[_KEPT_PER_PRODUCT:]:
        if time.time() - used > _IN_USE_SECONDS:
            shutil.rmtree(path.rename(shelf / ".scratch"))


def _key(inputs: Iterable[Input]) -> str:
    digest = hashlib.sha256()
    for item in inputs:
        for piece in _pieces(item):
            digest.update(len(piece).to_bytes(8, "little"))
            digest.update(piece)
    return digest.hexdigest()[:32]


def _pieces(item: Input) -> Iterator[bytes]:
    if isinstance(item, str):
        yield item.encode()
    elif isinstance(item, bytes):
        yield item
    elif item.is_dir():
        for path in sorted(item.rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts:
                yield os.fsencode(path.relative_to(item))
                yield path.read_bytes()
    else:
        yield item.read_bytes()

"""Builds library.pack, the read-only files that every guest sees.

The worker maps it and searches it in place: "STKLIB1\\n", a count, that many entries sorted by path
(path offset, path size, data offset, data size), then the paths and the data. Numbers are 32 bits,
little-endian, and offsets count from the start of the file.
"""

import struct
from collections.abc import Mapping
from pathlib import Path

from tools.guests import cpython, packages
from tools.guests.cache import cached

ZONES = "usr/share/zoneinfo"

_MAGIC = b"STKLIB1\n"
_COUNT = struct.Struct("<I")
_ENTRY = struct.Struct("<4I")


def pack(files: Mapping[str, bytes]) -> bytes:
    """Takes each file's content by its absolute path."""
    entries = sorted((path.encode(), content) for path, content in files.items())
    path_offset = len(_MAGIC) + _COUNT.size + _ENTRY.size * len(entries)
    data_offset = path_offset + sum(len(path) for path, _ in entries)
    index = [_MAGIC, _COUNT.pack(len(entries))]
    for path, content in entries:
        index.append(_ENTRY.pack(path_offset, len(path), data_offset, len(content)))
        path_offset += len(path)
        data_offset += len(content)
    return b"".join([*index, *(path for path, _ in entries), *(content for _, content in entries)])


def _files(folder: Path, guest_folder: str) -> dict[str, bytes]:
    return {
        f"/{guest_folder}/{path.relative_to(folder).as_posix()}": path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and path.suffix != ".py" and "__pycache__" not in path.parts
    }


def build() -> Path:
    bytecode = cpython.standard_library()
    zones = packages.files("tzdata", "tzdata/zoneinfo/UTC")[0].parent

    def make(path: Path) -> None:
        path.write_bytes(pack(_files(bytecode, cpython.LIBRARY) | _files(zones, ZONES)))

    return cached("library.pack", [Path(__file__), bytecode, packages.version("tzdata")], make)

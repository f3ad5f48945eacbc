"""Writes a picture of a stopped process's memory, for stockade-thaw.

It is pages, then lines of steps, then the size of those in 8 bytes. A step is `VERB ADDRESS SIZE
ACCESS OFFSET [PATH]`, where the offset is into the picture or the library:

    pid-above     Gives up unless the process's id is above ADDRESS
    same-vdso     Gives up unless the kernel's code is as saved
    reserve       Gives up unless these addresses are free. All later steps lie in such
    library       Opens PATH, and gives up unless it has this SIZE, and OFFSET as its time
    load, map     Maps the library, or the picture, copy-on-write
    zero          Maps new memory, which `copy` may then fill and `protect` restrict
    stack         The same, able to grow down over the OFFSET bytes that were reserved below it
    wipe-on-fork  Marks it so
    kernel        Moves the kernel's own pages here
    resume        With ADDRESS as the thread pointer, calls the function OFFSET on SIZE
"""

from __future__ import annotations

import os
import sys
from itertools import groupby

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

PAGE = 4096
_PIECE = 1 << 20
_STACK_ROOM = 9 << 20
_READ_WRITE = 3
_READ_RUN = 5
_CLOCKS = ("[vvar]", "[vvar_vclock]")
# gVisor rewrites the system calls in a program's code, as jumps to a table of this name.
_PATCHES = "[usertrap]"
_LEFT_OUT = ("[vsyscall]", "[uprobes]", _PATCHES)
_VDSO_HEAD = 1024  # No code lies in there.
_ZEROS = bytes(PAGE)
_POOL = PAGE if sys.version_info < (3, 10) else 4 * PAGE


class NoSnapshot(Exception):
    pass


class _Region:
    """An entry of /proc/PID/smaps."""

    def __init__(self, line: str) -> None:
        span, modes, offset, _, _, *name = line.split(None, 5)
        self.start, self.end = (int(number, 16) for number in span.split("-"))
        self.access = sum(bit for letter, bit in (("r", 1), ("w", 2), ("x", 4)) if letter in modes)
        self.is_shared = "s" in modes
        self.offset = int(offset, 16)
        self.name = name[0] if name else ""
        self.flags: list[str] = []
        self.lowest = self.start - _STACK_ROOM if self.name == "[stack]" else self.start

    @property
    def size(self) -> int:
        return self.end - self.start


def _regions(process: int) -> list[_Region]:
    regions: list[_Region] = []
    with open(f"/proc/{process}/smaps", errors="surrogateescape") as lines:
        for line in lines:
            if line.startswith("VmFlags:"):
                regions[-1].flags = line.split()
            elif not line.split()[0].endswith(":"):
                regions.append(_Region(line.rstrip("\n")))
    return regions


def _spans(regions: list[_Region]) -> list[list[int]]:
    spans: list[list[int]] = []
    for region in regions:
        if spans and spans[-1][1] > region.lowest:
            raise NoSnapshot("the stack has no room")
        if spans and spans[-1][1] == region.lowest:
            spans[-1][1] = region.end
        else:
            spans.append([region.lowest, region.end])
    return spans


def _is_pool(block: bytes) -> bool:
    """Whether this starts with the header of one of CPython's pools of small objects."""
    size_class, _, last = (int.from_bytes(block[i : i + 4], "little") for i in (36, 40, 44))
    return size_class < 32 and last == _POOL - 16 * (size_class + 1)


class Picture:
    def __init__(self, process: int, send: Callable[[bytes], object]) -> None:
        self._process = process
        self._send = send
        self._memory = os.open(f"/proc/{process}/mem", os.O_RDONLY)
        self._steps: list[str] = []
        self._size = 0
        self._library = ""
        self._is_patched = False

    def write(self, vdso_start: int, thread: int, context: int, resume: int) -> None:
        regions = _regions(self._process)
        self._is_patched = any(region.name == _PATCHES for region in regions)
        regions = [region for region in regions if region.name not in _LEFT_OUT]
        kernels = [each for each in regions if each.name in _CLOCKS or each.start == vdso_start]
        # OpenSSL and others reseed only once they find themselves under another id.
        self._step("pid-above", os.getpid())
        for vdso in (region for region in kernels if region.start == vdso_start):
            self._save(
                "same-vdso",
                vdso.start,
                self._read(vdso.start, _VDSO_HEAD if self._is_patched else vdso.size),
            )
        for start, end in _spans(regions):
            self._step("reserve", start, end - start)
        for region in regions:
            if region.access and region not in kernels:
                self._add(region)
        for region in kernels:
            self._step("kernel", region.start, region.size)
        self._step("resume", thread, context, 0, resume)
        steps = os.fsencode("".join(self._steps))
        self._send(steps + len(steps).to_bytes(8, "little"))

    def _add(self, region: _Region) -> None:
        if region.is_shared and "mw" in region.flags:
            raise NoSnapshot("a module has mapped shared memory")
        if region.name.startswith("/") and self._is_as_on_disk(region):
            self._step("load", region.start, region.size, region.access, region.offset)
        elif region.name.startswith("/") or region.name == "[heap]":
            self._step("map", region.start, region.size, region.access, self._size)
            for _, piece in self._pieces(region):
                self._append(piece)
        else:
            self._add_anonymous(region)

    def _add_anonymous(self, region: _Region) -> None:
        """Mapped from a file, memory would not be zero where its owner grows it or gives it back.

        CPython does neither with its pools, which are most of it. The rest is copied.
        """
        room = region.start - region.lowest
        self._step("stack" if room else "zero", region.start, region.size, _READ_WRITE, room)
        # Such memory holds the state of random generators, which no two processes may share.
        if "wf" in region.flags:
            self._step("wipe-on-fork", region.start, region.size)
        else:
            for verb, group in groupby(self._pages(region), lambda page: page[0]):
                if verb:
                    _, addresses, pages = zip(*group)
                    self._save(verb, addresses[0], b"".join(pages))
        if region.access != _READ_WRITE:
            self._step("protect", region.start, region.size, region.access)

    def _pages(self, region: _Region) -> Iterator[tuple[str, int, bytes]]:
        """Yields the verb for each, if it needs one."""
        pool_end = 0
        for start, piece in self._pieces(region):
            for at in range(0, len(piece), PAGE):
                address, page = start + at, piece[at : at + PAGE]
                if address % _POOL == 0 and _is_pool(page):
                    pool_end = address + _POOL
                yield (
                    "map" if address < pool_end else "" if page == _ZEROS else "copy",
                    address,
                    page,
                )

    def _is_as_on_disk(self, region: _Region) -> bool:
        """If so, it adds the step that opens the library."""
        is_patched_code = self._is_patched and region.access == _READ_RUN
        try:
            with open(region.name, "rb") as file:
                file.seek(region.offset)
                for _, piece in () if is_patched_code else self._pieces(region):
                    if piece != file.read(len(piece)).ljust(len(piece), b"\0"):
                        return False
                status = os.fstat(file.fileno())
        except OSError:
            return False
        if self._library != region.name:
            self._library = region.name
            self._step("library", 0, status.st_size, 0, int(status.st_mtime), region.name)
        return True

    def _pieces(self, region: _Region) -> Iterator[tuple[int, bytes]]:
        for start in range(region.start, region.end, _PIECE):
            yield start, self._read(start, min(_PIECE, region.end - start))

    def _read(self, address: int, size: int) -> bytes:
        data = os.pread(self._memory, size, address)
        if len(data) != size:
            raise NoSnapshot("some of its memory cannot be read")
        return data

    def _save(self, verb: str, address: int, data: bytes) -> None:
        self._step(verb, address, len(data), _READ_WRITE, self._size)
        self._append(data + bytes(-len(data) % PAGE))

    def _append(self, data: bytes) -> None:
        for start in range(0, len(data), _PIECE):
            self._send(data[start : start + _PIECE])
        self._size += len(data)

    def _step(
        self,
        verb: str,
        address: int,
        size: int = 0,
        access: int = 0,
        offset: int = 0,
        path: str = "",
    ) -> None:
        self._steps.append(f"{verb} {address} {size} {access} {offset} {path}\n")

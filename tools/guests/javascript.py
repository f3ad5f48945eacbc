"""Builds the JavaScript guest: QuickJS-ng with the runtime in guests/javascript."""

import shutil
from pathlib import Path

from tools.guests import crates, precompile, snapshot, zig
from tools.guests.cache import cached
from tools.guests.packages import GUESTS

_SOURCES = GUESTS / "javascript"
_ENGINE_FILES = ("quickjs", "dtoa", "libregexp", "libunicode")
_ENGINE_FLAGS = ("-DNDEBUG", "-funsigned-char", "-w")
# The engine's own limit, in guests/javascript/main.c, leaves a margin within this.
_STACK_SIZE = 4 << 20


def _engine_object(name: str) -> Path:
    source = crates.fetch(crates.QUICKJS) / "quickjs" / f"{name}.c"
    return cached(
        f"{name}.o",
        [*zig.identity(), crates.QUICKJS.sha256, *_ENGINE_FLAGS],
        lambda path: zig.cc(["-c", source, *_ENGINE_FLAGS, "-o", path]),
    )


def _link() -> Path:
    objects = [_engine_object(name) for name in _ENGINE_FILES]
    sources = sorted(_SOURCES.glob("*.c"))
    headers = [*sorted(_SOURCES.glob("*.h")), GUESTS / "common/abi.h"]
    flags = ["-isystem", str(crates.fetch(crates.QUICKJS) / "quickjs"), *zig.WARNINGS]
    return cached(
        "javascript.wasm",
        [*zig.identity(), Path(__file__), zig.allocator(), *objects, *sources, *headers],
        lambda path: zig.link(path, [*flags, *sources, *objects], stack_size=_STACK_SIZE),
    )


def build() -> Path:
    module = _link()

    def make(path: Path) -> None:
        root = path.with_name("root")
        shutil.copytree(_SOURCES / "runtime", root / "runtime")
        path.write_bytes(precompile.precompile(snapshot.snapshot(module.read_bytes(), root)))

    steps = [Path(__file__), Path(snapshot.__file__), *precompile.identity()]
    return cached("javascript.cwasm", [*steps, module, _SOURCES / "runtime"], make)

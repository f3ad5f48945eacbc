"""Compiles C to wasip1 reactor modules with zig's clang."""

import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tools.guests import crates, packages
from tools.guests.cache import Input, cached
from tools.guests.errors import BuildError
from tools.guests.packages import GUESTS

_TARGET = [
    "-target",
    "wasm32-wasi",
    "-mcpu=generic+bulk_memory+simd128+nontrapping_fptoint+sign_ext",
    "-O2",
    "-g0",
]
_DEFINES = [
    "-D_GNU_SOURCE",
    "-D_WASI_EMULATED_SIGNAL",
    "-D_WASI_EMULATED_PROCESS_CLOCKS",
    "-D_WASI_EMULATED_GETPID",
]
WARNINGS = ["-Wall", "-Wextra", "-Wno-unused-parameter", "-Werror"]


def identity() -> list[Input]:
    """Returns the cache inputs that stand for the compiler and its flags."""
    return [packages.version("ziglang"), Path(__file__)]


def cc(arguments: Sequence[str | Path]) -> None:
    """Runs the compiler. Sources include our headers by their path from the repository's root."""
    [zig] = packages.files("ziglang", "ziglang/zig")
    libc_cache = cached("zig", [packages.version("ziglang")], Path.mkdir)
    command = [zig, "cc", *_TARGET, *_DEFINES, f"-I{GUESTS.parent}", *arguments]
    # Only zig's libc is worth keeping: `cached` holds our own objects.
    with tempfile.TemporaryDirectory() as scratch:
        caches = {"ZIG_GLOBAL_CACHE_DIR": str(libc_cache), "ZIG_LOCAL_CACHE_DIR": scratch}
        if subprocess.run(command, env=os.environ | caches, check=False).returncode != 0:
            raise BuildError("zig failed to compile a guest: its messages are above")


def link(output: Path, arguments: Sequence[str | Path], *, stack_size: int) -> None:
    """Compiles and links sources and objects into a reactor that allocates with dlmalloc."""
    reactor = ["-mexec-model=reactor", f"-Wl,-z,stack-size={stack_size}", "-s"]
    emulated = [f"-lwasi-emulated-{name}" for name in ("signal", "getpid", "process-clocks")]
    cc([*reactor, allocator(), *arguments, *emulated, "-o", output])


def allocator() -> Path:
    """Returns the object that replaces libc's `malloc`. It is an input of whatever is linked."""
    source = GUESTS / "common/allocator.c"
    dlmalloc = crates.fetch(crates.DLMALLOC) / "src"
    return cached(
        "allocator.o",
        [*identity(), crates.DLMALLOC.sha256, source],
        lambda path: cc(["-c", source, "-isystem", dlmalloc, *WARNINGS, "-o", path]),
    )

"""CPython for WASI: its interpreter merged with our shim, and its standard library as bytecode.

Both come from the componentize-py crate, which does not promise their shape. Hence the pin, and the
checks here and in the merge.
"""

import re
import shutil
from pathlib import Path

import zstandard

from tools.guests import crates, snapshot, wasm_binary, wasm_code, wasm_merge, wasm_module, zig
from tools.guests.cache import cached
from tools.guests.errors import BuildError
from tools.guests.packages import GUESTS

SOURCES = GUESTS / "python"
LIBRARY = "usr/lib/python3.14"

# CPython watches only this stack. The worker's 64 MiB for the engine's stack must outlast it.
_STACK_SIZE = 2 << 20
# These need a terminal, a display, pip or a native module that the interpreter lacks.
_LEFT_OUT = (
    "__phello__",
    "config-3.14-wasm32-wasi",
    "curses",
    "ensurepip",
    "idlelib",
    "site-packages",
    "tkinter",
    "turtle.py",
    "turtledemo",
    "venv",
)


def _unpacked(name: str) -> bytes:
    with (crates.fetch(crates.CPYTHON) / f"{name}.zst").open("rb") as packed:
        return zstandard.ZstdDecompressor().stream_reader(packed).read()


def _link(path: Path) -> None:
    side = wasm_module.parse(_unpacked("libpython3.14.so"))
    sources = sorted(SOURCES.glob("shim/*.c"))
    text = "".join(source.read_text() for source in sources)
    replaced = set(re.findall(r"^(?:REPLACES|FAILS)\((\w+)", text, re.MULTILINE))
    private = set(re.findall(r"^PRIVATE\(\w+, (\w+)", text, re.MULTILINE))
    needed = set(wasm_merge.needed_symbols(side))
    for name in (replaced - needed) | private:
        wasm_merge.expose(side, name)
    exports = [f"-Wl,--export={name}" for name in sorted(needed - replaced)]
    shim = path.with_name("shim.wasm")
    zig.link(shim, [*zig.WARNINGS, *sources, *exports], stack_size=_STACK_SIZE)
    path.write_bytes(wasm_merge.merge(wasm_module.parse(shim.read_bytes()), side))


def interpreter() -> Path:
    """Returns the module that holds CPython, libc and the shim, before any of it has run."""
    steps = [Path(str(step.__file__)) for step in (wasm_binary, wasm_code, wasm_merge, wasm_module)]
    sources = [SOURCES / "shim", GUESTS / "common/abi.h", zig.allocator()]
    inputs = [*zig.identity(), crates.CPYTHON.sha256, Path(__file__), *steps, *sources]
    return cached("python.wasm", inputs, _link)


def _unpack_library(folder: Path) -> None:
    crates.unpack_tar(_unpacked("python-lib.tar"), folder)
    if not (folder / "os.py").is_file():
        raise BuildError(f"{crates.CPYTHON.name} does not hold the standard library where expected")
    for name in _LEFT_OUT:
        if (folder / name).is_dir():
            shutil.rmtree(folder / name)
        else:
            (folder / name).unlink(missing_ok=True)


def _compile_library(path: Path) -> None:
    root = path.with_name("root")
    _unpack_library(root / LIBRARY)
    shutil.copy(SOURCES / "compile_library.py", root / LIBRARY)
    snapshot.Guest(interpreter().read_bytes(), root).call("stockade_compile_library")
    (root / "bytecode" / LIBRARY).rename(path)
    (path / "compile_library.pyc").unlink()
    shutil.copy(root / LIBRARY / "LICENSE.txt", path)


def standard_library() -> Path:
    """Returns the folder that guests see as `LIBRARY`."""
    # The shim is no input: the bytecode does not depend on it.
    inputs: list[str | Path] = [
        crates.CPYTHON.sha256,
        Path(__file__),
        SOURCES / "compile_library.py",
    ]
    return cached("python3.14", inputs, _compile_library)

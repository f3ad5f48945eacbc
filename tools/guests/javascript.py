"""Builds the JavaScript guests: QuickJS-ng with its runtime, twice, and the runner for Node."""

import platform
import re
from pathlib import Path

from tools.guests import precompile, quickjs, snapshot, zig
from tools.guests.cache import cached
from tools.guests.packages import GUESTS

_SOURCES = GUESTS / "javascript"
_RUNTIME = _SOURCES / "runtime"
# The engine's own limit, in guests/javascript/platform.h, leaves a margin within this.
_STACK_SIZE = 4 << 20
# These come after zig.cc's own flags, and so replace them. Without threads, Atomics has no use.
_LINUX = (
    *("-target", f"{platform.machine()}-linux-musl", "-mcpu=baseline", "-O1"),
    "-D__STDC_NO_ATOMICS__=1",
)
# What guests/node imports from the runtime.
_SHARED_WITH_NODE = (
    *("calls.js", "errors.js", "native.js", "pack_encoder.js", "report.js", "tools.js"),
    *("sources.js", "unpack.js", "values.js"),
)
_BUILT_INS = re.compile(
    r"\b(?:Array|ArrayBuffer|BigInt|Boolean|DataView|Date|DOMException|JSON|Map|Math|Number|Object"
    r"|Promise|Proxy|Reflect|RegExp|Set|String|Symbol|WeakMap|WeakSet|(?:Ui|I)nt\d+Array"
    r"|(?:Range|Syntax|Type)?Error|queueMicrotask)\b"
)


def _headers() -> list[Path]:
    return [*sorted(_SOURCES.rglob("*.h")), GUESTS / "common/abi.h"]


def _flags() -> list[str]:
    return ["-isystem", str(quickjs.include_folder()), *zig.WARNINGS]


def link() -> Path:
    inputs = [*sorted(_SOURCES.glob("*.c")), *quickjs.objects()]
    return cached(
        "javascript.wasm",
        [*zig.identity(), Path(__file__), zig.allocator(), *inputs, *_headers()],
        lambda path: zig.link(path, [*_flags(), *inputs], stack_size=_STACK_SIZE),
    )


def write_runtime(root: Path) -> None:
    """Copies the runtime's modules, giving each its own constants for the built-ins that it names.

    Otherwise a user's top-level `class Set` would replace the one that the runtime relies on.
    """
    for path in _RUNTIME.rglob("*.js"):
        source = path.read_text(encoding="utf-8")
        names = ", ".join(sorted(set(_BUILT_INS.findall(source))))
        copy = root / path.relative_to(_SOURCES)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(f"const {{ {names} }} = globalThis; {source}", encoding="utf-8")


def build() -> Path:
    module = link()

    def make(path: Path) -> None:
        root = path.with_name("root")
        write_runtime(root)
        path.write_bytes(precompile.precompile(snapshot.snapshot(module.read_bytes(), root)))

    steps = [Path(__file__), *snapshot.identity(), *precompile.identity()]
    return cached("javascript.cwasm", [*steps, module, _RUNTIME], make)


def build_for_linux() -> Path:
    """Returns stockade-js, a static program that holds the runtime's source."""
    sources = [*sorted(_SOURCES.glob("*.c")), _SOURCES / "linux/host.c"]
    inputs = [*sources, *quickjs.objects("linux.o", _LINUX)]

    def make(path: Path) -> None:
        root = path.with_name("root")
        write_runtime(root)
        with path.with_name("runtime.bin").open("wb") as packed:
            for file in sorted(root.rglob("*.js")):
                packed.write(b"/%s\0%s\0" % (bytes(file.relative_to(root)), file.read_bytes()))
        embedding = [f"--embed-dir={path.parent}", "-Wno-c23-extensions"]
        # abi.h marks its functions for WebAssembly.
        quiet = ["-Wno-unknown-attributes"]
        zig.cc([*_LINUX, *_flags(), *embedding, *quiet, *inputs, "-static", "-s", "-o", path])

    steps = [*zig.identity(), Path(__file__), *_LINUX]
    return cached("stockade-js", [*steps, *inputs, *_headers(), _RUNTIME], make)


def linux_files() -> dict[str, Path]:
    """Returns what the Linux tiers need, by its path in the runtime folder."""
    runner = [*GUESTS.glob("node/*"), *(_RUNTIME / name for name in _SHARED_WITH_NODE)]
    return {
        "guest/bin/stockade-js": build_for_linux(),
        "guest/javascript/package.json": GUESTS / "node/package.json",
        **{f"guest/{path.relative_to(GUESTS)}": path for path in runner},
    }

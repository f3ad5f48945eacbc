"""Builds the JavaScript guest: QuickJS-ng with the runtime in guests/javascript."""

import re
from pathlib import Path

from tools.guests import precompile, quickjs, snapshot, zig
from tools.guests.cache import cached
from tools.guests.packages import GUESTS

_SOURCES = GUESTS / "javascript"
_RUNTIME = _SOURCES / "runtime"
# The engine's own limit, in guests/javascript/main.c, leaves a margin within this.
_STACK_SIZE = 4 << 20
_BUILT_INS = re.compile(
    r"\b(?:Array|ArrayBuffer|BigInt|Boolean|DataView|Date|DOMException|JSON|Map|Math|Number|Object"
    r"|Promise|Proxy|Reflect|RegExp|Set|String|Symbol|WeakMap|WeakSet|(?:Ui|I)nt\d+Array"
    r"|(?:Range|Syntax|Type)?Error|queueMicrotask)\b"
)


def link() -> Path:
    objects = quickjs.objects()
    sources = sorted(_SOURCES.glob("*.c"))
    headers = [*sorted(_SOURCES.rglob("*.h")), GUESTS / "common/abi.h"]
    flags = ["-isystem", str(quickjs.include_folder()), *zig.WARNINGS]
    return cached(
        "javascript.wasm",
        [*zig.identity(), Path(__file__), zig.allocator(), *objects, *sources, *headers],
        lambda path: zig.link(path, [*flags, *sources, *objects], stack_size=_STACK_SIZE),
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

    steps = [Path(__file__), Path(snapshot.__file__), *precompile.identity()]
    return cached("javascript.cwasm", [*steps, module, _RUNTIME], make)

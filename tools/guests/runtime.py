"""Finds the Wasmtime that the worker links: PyPI's, or the C API build in $WASMTIME_ROOT."""

import os
import re
from pathlib import Path

from tools.guests import crates, packages
from tools.guests.errors import BuildError

# Cargo features that the C API's default build leaves out.
_ABSENT_FEATURES = ("WASMTIME_FEATURE_DISABLE_LOGGING", "WASMTIME_FEATURE_ALL_ARCH")


def _other_build() -> Path | None:
    root = os.environ.get("WASMTIME_ROOT")
    if not root:
        return None
    for needed in ("include/wasmtime.h", "include/wasmtime/conf.h", "lib/libwasmtime.so"):
        if not Path(root, needed).is_file():
            raise BuildError(
                f"WASMTIME_ROOT={root} has no {needed}: "
                "name an installed build of Wasmtime's C API, or unset it"
            )
    return Path(root).absolute()


def library() -> Path:
    if root := _other_build():
        return root / "lib/libwasmtime.so"
    installed, pinned = packages.version("wasmtime"), crates.WASMTIME.version
    if installed != pinned:
        raise BuildError(f"wasmtime {installed} is installed: run `pip install wasmtime=={pinned}`")
    return packages.files("wasmtime", "_libwasmtime.so")[0]


def headers() -> dict[Path, bytes]:
    """Returns each header's content, by its path beneath the include folder."""
    include = (_other_build() or crates.fetch(crates.WASMTIME)) / "include"
    found = {
        path.relative_to(include): path.read_bytes()
        for path in include.rglob("*")
        if path.suffix in (".h", ".hh")
    }
    if Path("wasmtime/conf.h") not in found:
        template = (include / "wasmtime/conf.h.in").read_text()
        found[Path("wasmtime/conf.h")] = re.sub(r"#cmakedefine (\w+)", _define, template).encode()
    return found


def _define(feature: re.Match[str]) -> str:
    return "" if feature[1] in _ABSENT_FEATURES else f"#define {feature[1]}"

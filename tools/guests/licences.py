"""Collects the licence texts of the third-party code that ships in the guests and the worker."""

from pathlib import Path

from tools.guests import cpython, crates, packages


def texts() -> dict[Path, bytes]:
    """Returns each text, by the file name to ship it under."""
    files = {
        "wasmtime": packages.files("wasmtime", "licenses/LICENSE"),
        "quickjs-ng": [crates.fetch(crates.QUICKJS) / "quickjs/LICENSE"],
        "componentize-py": [crates.fetch(crates.CPYTHON) / "LICENSE"],
        "cpython": [cpython.standard_library() / "LICENSE.txt"],
        "zig": packages.files("ziglang", "ziglang/LICENSE"),
        "wasi-libc": packages.files("ziglang", "libc/wasi/LICENSE*"),
        "musl": packages.files("ziglang", "libc/musl/COPYRIGHT"),
        "tzdata": packages.files("tzdata", "LICENSE*"),
    }
    found = {
        Path(project, path.name): path.read_bytes()
        for project, paths in files.items()
        for path in paths
    }
    # dlmalloc's dedication to the public domain is the first paragraph of its source.
    dlmalloc = (crates.fetch(crates.DLMALLOC) / "src/dlmalloc.c").read_bytes()
    found[Path("dlmalloc/NOTICE")] = dlmalloc.removeprefix(b"/*\n").split(b"\n\n")[0] + b"\n"
    return found

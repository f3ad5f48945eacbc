"""The first run in the scanner's sandbox: makes the other modules of this folder importable."""

import sys
from pathlib import Path


def install(modules: dict[str, str]) -> None:
    package = Path("/tmp/stockade_scan")
    package.mkdir(exist_ok=True)
    for name, source in modules.items():
        (package / name).write_text(source, encoding="utf-8")
    sys.path.insert(0, str(package.parent))
    # A long chain of `+` or `elif` is a deep tree.
    sys.setrecursionlimit(20_000)

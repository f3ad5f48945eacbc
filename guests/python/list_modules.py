"""Writes to /modules the top-level modules that import without error, one on each line. The guest
runs this at build time: only trying shows which modules need a native one that it lacks.
"""

import contextlib
import importlib
import io
import os
import sys
import warnings

# Importing it would look for a web browser.
_UNTRIED = "antigravity"


def _imports(name: str) -> bool:
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            importlib.import_module(name)
    except Exception:
        return False
    return True


def main() -> None:
    warnings.simplefilter("ignore")
    files = {entry.partition(".")[0] for entry in os.listdir(sys.path[0])}
    names = {*files, *sys.builtin_module_names, *sys.stdlib_module_names, "__main__"} - {__name__}
    with open("/modules", "w") as output:
        for name in sorted(names):
            if name == _UNTRIED or _imports(name):
                print(name, file=output)

"""Compiles the standard library in /usr/lib into /bytecode. The guest runs this at build time, so
the build needs no Python of the guest's version.
"""

import importlib.util
import marshal
import os

# A file without source is never checked against one, so the header's other fields stay empty.
_HEADER = importlib.util.MAGIC_NUMBER + bytes(12)


def main() -> None:
    for folder, _, names in os.walk("/usr/lib"):
        os.makedirs(f"/bytecode{folder}")
        for name in names:
            if name.endswith(".py"):
                path = f"{folder}/{name}"
                with open(path, "rb") as source:
                    code = compile(source.read(), path, "exec", dont_inherit=True)
                with open(f"/bytecode{path}c", "wb") as output:
                    output.write(_HEADER + marshal.dumps(code))

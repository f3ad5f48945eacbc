"""A real runsc."""

import contextlib
import os
from pathlib import Path

from tests.runtimes import debian


def runsc():
    if chosen := os.environ.get("STOCKADE_RUNSC"):
        return Path(chosen)
    # Debian 12's own is too old.
    old = "VERSION_CODENAME=bookworm" in Path("/etc/os-release").read_text()
    suite = "bookworm-backports" if old else None
    return debian.unpack("gvisor", "runsc", suite=suite) / "usr/bin/runsc"


@contextlib.contextmanager
def provide():
    yield {"STOCKADE_RUNSC": str(runsc())}

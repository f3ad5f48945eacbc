"""Keeps copies of one interpreter from drawing the same random numbers."""

import sys

from . import host


def renew() -> None:
    """Those generators that modules keep for everyone. One in a variable is that variable's."""
    for name in ("random", "numpy.random", "torch"):
        if seed := getattr(sys.modules.get(name), "seed", None):
            seed()
    if tempfile := sys.modules.get("tempfile"):
        vars(tempfile)["_name_sequence"] = None
    host.reseed_sqlite()

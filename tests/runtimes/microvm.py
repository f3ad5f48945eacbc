"""A real hypervisor: QEMU, which emulates, or the one that STOCKADE_HYPERVISOR names."""

import contextlib
import os
import shutil


@contextlib.contextmanager
def provide():
    """Stockade makes the kernel and the disks at their first use, and keeps them in the cache."""
    hypervisor = os.environ.get("STOCKADE_HYPERVISOR") or shutil.which("qemu-system-x86_64")
    yield {"STOCKADE_HYPERVISOR": hypervisor} if hypervisor else {}

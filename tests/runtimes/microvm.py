"""A real hypervisor: QEMU, which emulates, or the one that STOCKADE_HYPERVISOR names."""

import contextlib
import os
import re
import shutil
import subprocess

from tests.runtimes import debian


def kernel():
    """A folder for STOCKADE_KERNEL, so that a test with a cache of its own downloads nothing."""
    command = ["apt-cache", "depends", "linux-image-cloud-amd64"]
    package = re.search(r"Depends: (linux-image-\S+)", subprocess.check_output(command, text=True))
    return debian.unpack("kernel", package[1])


@contextlib.contextmanager
def provide():
    """Stockade makes the kernel and the disks at their first use, and keeps them in the cache."""
    hypervisor = os.environ.get("STOCKADE_HYPERVISOR") or shutil.which("qemu-system-x86_64")
    yield {"STOCKADE_HYPERVISOR": hypervisor} if hypervisor else {}

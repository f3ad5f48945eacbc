import os
import re
import shutil
import subprocess

import pytest
from machines import Host

from tests.runtimes import debian, microvm, roots


@pytest.fixture(scope="session")
def kernel():
    depends = subprocess.check_output(["apt-cache", "depends", "linux-image-cloud-amd64"], text=True)
    return debian.unpack("kernel", re.search(r"Depends: (linux-image-\S+)", depends)[1])


@pytest.fixture(scope="session")
def vm_variables(kernel, tmp_path_factory):
    with microvm.provide() as variables:
        cache = tmp_path_factory.mktemp("cache")
        yield os.environ | variables | {"XDG_CACHE_HOME": str(cache), "STOCKADE_KERNEL": str(kernel)}


@pytest.fixture
def host(tier, executable, vm_variables, tmp_path):
    return Host(executable, tmp_path, roots.busybox(), vm_variables)


@pytest.fixture
def image(host):
    """Gives the host an image that the test may change."""
    host.image = shutil.copytree(host.image, host.folder / "image", symlinks=True)
    return host.image

import os
import shutil

import pytest
from machines import Host

from tests.runtimes import microvm, roots


@pytest.fixture(scope="session")
def kernel():
    return microvm.kernel()


@pytest.fixture(scope="session")
def vm_variables(runtimes, kernel, tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    yield os.environ | {"XDG_CACHE_HOME": str(cache), "STOCKADE_KERNEL": str(kernel)}
    shutil.rmtree(cache)


@pytest.fixture
def host(tier, executable, vm_variables, tmp_path):
    return Host(executable, tmp_path, roots.busybox(), vm_variables)


@pytest.fixture
def image(host):
    """Gives the host an image that the test may change."""
    host.image = shutil.copytree(host.image, host.folder / "image", symlinks=True)
    return host.image

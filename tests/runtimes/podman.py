"""A real Podman, from conda-forge, that serves the Engine API to the tests alone."""

import shutil
import subprocess

from tests.runtimes import debian, docker

PACKAGE = "podman=5.8.2"


def install():
    """Gives its prefix, or None where there is no micromamba."""
    prefix = debian.CACHE / PACKAGE.replace("=", "-")
    if not (prefix / "installed").exists():
        if not shutil.which("micromamba"):
            return None
        shutil.rmtree(prefix, ignore_errors=True)
        command = ["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", PACKAGE]
        subprocess.run(command, check=True)
        (prefix / "installed").touch()
    return prefix


def start(prefix):
    # It keeps locks and caches in these two folders, whatever it is told.
    script = """
        mount -t tmpfs none /dev/shm
        mount -t tmpfs none /var/lib
        mkdir /run/home
        HOME=/run/home TMPDIR=/run/home podman --root /run/data --cgroup-manager cgroupfs \
            --events-backend file --network-config-dir /run/networks \
            system service --time 0 "unix://$FOLDER/socket" &
    """
    return docker.keep(script, [prefix / "bin"])

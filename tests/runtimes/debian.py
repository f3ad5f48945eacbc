"""Debian's packages, unpacked into the user's cache: nothing is installed, and no daemon starts."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "stockade-tests"


def _apt(*arguments, **options):
    return subprocess.check_output(["apt-get", "-qq", *arguments], text=True, **options)


def _options_for(suite, folder):
    """Makes apt read one more suite from the mirror that it is set up to use."""
    query = ("indextargets", "--format", "$(REPO_URI)", "Label: Debian", "Component: main")
    mirror = _apt(*query).split()[0]
    (folder / "sources.list").write_text(f"deb {mirror} {suite} main\n")
    (folder / "lists/partial").mkdir(parents=True)
    settings = {
        "Dir::Etc::sourcelist": folder / "sources.list",
        "Dir::Etc::sourceparts": "-",
        "Dir::State::lists": folder / "lists",
        "Dir::Cache": folder,
    }
    options = [f"-o{name}={value}" for name, value in settings.items()]
    _apt(*options, "update")
    return [*options, "--target-release", suite]


def unpack(name, *packages, suite=None):
    """Gives the folder that holds these packages' files, without their dependencies."""
    key = hashlib.sha256(repr((packages, suite)).encode()).hexdigest()[:8]
    root = CACHE / f"{name}-{key}"
    if root.exists():
        return root
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(f"{root}.lock", "w") as lock, tempfile.TemporaryDirectory(dir=CACHE) as temporary:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if root.exists():
            return root
        folder = Path(temporary)
        options = _options_for(suite, folder) if suite else []
        _apt(*options, "-oAPT::Sandbox::User=root", "download", *packages, cwd=folder)
        for package in folder.glob("*.deb"):
            subprocess.run(["dpkg", "-x", package, folder / "root"], check=True)
        shutil.move(folder / "root", root)
    return root

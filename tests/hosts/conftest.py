"""The suite again, on the hosts that users have. It needs root, PyPI and Debian's packages."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def kit(executable):
    """A copy of the tests, the build and a virtualenv, which every user can read."""
    if os.geteuid() != 0:
        pytest.skip("only root can run the suite as another user")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        no_build = shutil.ignore_patterns("_native", "__pycache__")
        for part in ("docs", "examples", "python", "tests"):
            shutil.copytree(ROOT / part, folder / part, ignore=no_build)
        for part in ("pyproject.toml", "README.md"):
            shutil.copy(ROOT / part, folder)
        for part in ("bin", "lib"):
            shutil.copytree(executable.parents[1] / part, folder / "python/stockade/_native" / part)

        # Root's own Python may lie where no other user can read it.
        subprocess.run(["/usr/bin/python3", "-m", "venv", folder / "venv"], check=True)
        wanted = subprocess.check_output([sys.executable, ROOT / "tools/requirements.py", "test"])
        subprocess.run([folder / "venv/bin/pip", "install", "-q", *wanted.split()], check=True)
        (packages,) = folder.glob("venv/lib/*/site-packages")
        (packages / "stockade.pth").write_text(str(folder / "python"))
        yield folder


@pytest.fixture
def suite(kit):
    """Tests the process tier, given paths. With CI set, a tier that cannot start fails."""
    return [
        *("env", "--chdir", str(kit), "CI=true", "PATH=/usr/local/bin:/usr/bin:/bin"),
        *("venv/bin/python", "-m", "pytest", "-q", "-p", "no:cacheprovider"),
        *("--tier", "process", "-m", "not slow"),
    ]

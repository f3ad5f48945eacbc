"""Both ways of installing with pip. Each builds the commit at HEAD, not the working tree."""

import os
import pwd
import re
import sys
import tempfile
from pathlib import Path

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.timeout(3600)]

ROOT = Path(__file__).parents[2]


@pytest.fixture
def folder():
    """Outside the checkout, and readable by every user."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        yield Path(name)


@pytest.fixture
def pip(call, folder):
    # Root's own Python may lie where no other user can read it.
    python = "/usr/bin/python3" if os.geteuid() == 0 else sys.executable
    call(python, "-m", "venv", folder / "venv")
    return lambda *arguments: call(folder / "venv/bin/pip", *arguments, cwd=folder)


def users():
    yield {}
    if os.geteuid() == 0:
        nobody = pwd.getpwnam("nobody")
        yield {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def check_installation(call, folder):
    readme = (ROOT / "README.md").read_text()
    (folder / "example.py").write_text(re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1])
    (folder / "tools.py").write_text("def double(n: int) -> int: return 2 * n")
    expected = call(sys.executable, folder / "example.py", cwd=folder, environment=os.environ)
    assert expected.strip()
    for number, user in enumerate(users()):
        own = folder / f"user{number}"
        own.mkdir()
        os.chown(own, user.get("user", -1), user.get("group", -1))
        options = {"cwd": own, "environment": {"PATH": os.defpath}, **user}
        assert call(folder / "venv/bin/python", folder / "example.py", **options) == expected
        command = ["run", "--tools", folder / "tools.py", "-l", "js", "-c", "await double(21)"]
        assert call(folder / "venv/bin/stockade", *command, **options) == "42\n"


def test_a_wheel_runs_the_readme_s_example(call, pip, folder):
    call("git", "clone", "--quiet", ROOT, folder / "clone")
    pip("wheel", "--no-deps", "--wheel-dir", folder / "dist", folder / "clone")
    (folder / "clone").rename(folder / "out of the way")
    (wheel,) = (folder / "dist").iterdir()
    assert wheel.name.endswith("-py3-none-linux_x86_64.whl")
    pip("install", "--no-index", wheel)
    check_installation(call, folder)


def test_an_install_from_git_runs_the_readme_s_example(call, pip, folder):
    pip("install", f"git+{ROOT.as_uri()}")
    check_installation(call, folder)

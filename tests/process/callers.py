"""Runs the command as the user of the tests and, if that is root, as an ordinary user too."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest

NOBODY = 65534
ORDINARY = 54321  # Not nobody, which is what root's guests are.


@dataclass
class Caller:
    executable: Path
    python: str
    user: int
    folder: Path  # Its own, and its home.
    runsc: Path | None = None

    def options(self):
        variables = {"PATH": os.defpath, "HOME": str(self.folder), "STOCKADE_PYTHON": self.python}
        # Never the machine's own engine or hypervisor.
        variables |= {"DOCKER_HOST": "unix:///nonexistent", "STOCKADE_HYPERVISOR": "/nonexistent"}
        if self.runsc:
            variables["STOCKADE_RUNSC"] = str(self.runsc)
        options = {"env": variables | {"CANARY": "canary"}, "cwd": self.folder, "text": True}
        if self.user == os.geteuid():
            return options
        return options | {"user": self.user, "group": self.user, "extra_groups": []}

    def stockade(self, *arguments, prefix=(), given=""):
        command = [*prefix, self.executable, *arguments]
        return subprocess.run(command, input=given, capture_output=True, **self.options())

    def write(self, name, text=""):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        for made in (path, *path.parents[: len(Path(name).parts) - 1]):
            self.take(made)
        return path

    def take(self, path):
        if self.user != os.geteuid():
            os.chown(path, self.user, self.user, follow_symlinks=False)

    def policy(self, **policy):
        return self.write("policy.json", json.dumps({"tiers": ["process"], **policy}))

    def run(self, code, policy=None, language="python", prefix=()):
        """The result, or Stockade's own failure, as `--json` prints it."""
        options = ["--policy", policy or self.policy(), "-l", language, "--json"]
        done = self.stockade("run", *options, "-c", textwrap.dedent(code), prefix=prefix)
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    def value(self, code, policy=None, **options):
        result = self.run(code, policy, **options)
        assert result["ok"], result
        return result["value"]

    def doctor(self, prefix=()):
        done = self.stockade("doctor", "--json", "--tier=wasm", "--tier=process", prefix=prefix)
        report = json.loads(done.stdout)
        assert done.returncode == (0 if report["ok"] else 1)
        return {tier["tier"]: tier for tier in report["tiers"]}

    def controls(self):
        self.value("1", self.policy(audit={"path": "controls.log"}))
        log = self.folder / "controls.log"
        return json.loads(log.read_text().splitlines()[0])["controls"]

    def unshared(self, setup):
        """A prefix that first runs `setup` in a mount namespace of its own."""
        namespaces = "-m" if self.user == 0 else "-Urm"
        return ["unshare", namespaces, "sh", "-ec", f'{setup}; exec "$@"', "-"]


@pytest.fixture(scope="session")
def public_executable(executable):
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        for part in ("bin", "lib/stockade"):
            shutil.copytree(executable.parents[1] / part, Path(name, part))
        yield Path(name, "bin/stockade")


@pytest.fixture(scope="session")
def public_runsc(public_executable):
    return Path(shutil.copy(os.environ["STOCKADE_RUNSC"], public_executable.parents[1]))


@pytest.fixture(params=["root", "user"] if os.geteuid() == 0 else ["user"])
def caller(request, executable, tier):
    with tempfile.TemporaryDirectory() as name:
        made = Caller(executable, sys.executable, os.geteuid(), Path(name))
        if request.param == "user" and os.geteuid() == 0:
            # Root's own files may lie where no other user can read them.
            public = request.getfixturevalue("public_executable")
            made = Caller(public, "/usr/bin/python3", ORDINARY, Path(name))
            made.take(name)
        if tier == "gvisor":
            made.runsc = request.getfixturevalue("public_runsc")
        yield made

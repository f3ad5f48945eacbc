"""What the tests of the microvm tier share."""

import contextlib
import json
import os
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path

POLICY = {"tiers": ["microvm"], "microvm": {"emulate": True}}


def wait_until(condition, seconds=10):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"still not true after {seconds} seconds"
        time.sleep(0.02)


def status_of(pid):
    """Empty once the process has ended."""
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except OSError:
        return {}
    status = {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}
    return status if status.get("State", "X")[0] not in "ZX" else {}


def descendants(parent):
    """Each comes before its own."""
    pids = [int(name) for name in os.listdir("/proc") if name.isdigit()]
    children = [pid for pid in pids if status_of(pid).get("PPid") == str(parent)]
    return [pid for child in children for pid in (child, *descendants(child))]


@dataclass
class Host:
    """Runs the command with a cache of the tests' own, on a small image."""

    executable: Path
    folder: Path
    image: Path
    variables: dict
    identity: dict = field(default_factory=dict)

    def policy(self, **settings):
        path = self.folder / "policy.json"
        path.write_text(json.dumps(POLICY | {"environment": {"image": str(self.image)}} | settings))
        return path

    def start(self, *arguments, **variables):
        return subprocess.Popen(
            [self.executable, *arguments],
            env=self.variables | variables,
            cwd=self.folder,
            text=True,
            **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
            **self.identity,
        )

    def stockade(self, *arguments, **variables):
        with self.start(*arguments, **variables) as process:
            printed = process.communicate()
        return subprocess.CompletedProcess(arguments, process.returncode, *printed)

    def command(self, script, **settings):
        return "exec", "--policy", self.policy(**settings), "--", "sh", "-c", script

    def output(self, script, **settings):
        done = self.stockade(*self.command(script, **settings))
        assert done.returncode == 0, done.stderr
        return done.stdout

    @contextlib.contextmanager
    def running(self, **settings):
        """Gives the command, once its guest runs, and its descendants. The hypervisor is last."""
        with self.start(*self.command("echo; sleep 100", **settings)) as process:
            try:
                assert process.stdout.readline(), process.stderr.read()
                yield process, descendants(process.pid)
            finally:
                process.kill()

    def parts(self, kind):
        images = json.loads(self.stockade("image", "list", "--json").stdout)["images"]
        return [image for image in images if image.get("part") == kind]

    def drafts(self):
        return list(Path(self.variables["XDG_CACHE_HOME"]).glob("stockade/microvm/*.passing"))

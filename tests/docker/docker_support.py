"""Runs the `stockade` command against an engine that the test has started."""

import json
import os
import subprocess
import sys
import textwrap
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.runtimes.docker import Engine


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not true after {seconds} seconds"
        time.sleep(0.02)
    return value


def children(parent):
    """Those of its first thread."""
    return [int(pid) for pid in Path(f"/proc/{parent}/task/{parent}/children").read_text().split()]


def mount(host, guest, write=False):
    return {"host": str(host), "guest": guest, "write": write}


@dataclass
class User:
    executable: Path
    engine: Engine
    folder: Path
    runtime: str = ""
    python: str = sys.executable
    prefix: tuple = ()

    def start(self, *arguments, command=(), **policy):
        policy = {"tiers": ["docker"], "audit": {"path": "log"}, **policy}
        if self.runtime:
            policy["docker"] = {"runtime": self.runtime}
        # In one step, as an earlier command may be reading it.
        (self.folder / "draft").write_text(json.dumps(policy))
        (self.folder / "draft").replace(self.folder / "policy.json")
        return subprocess.Popen(
            [*self.prefix, self.executable, *arguments, "--policy", "policy.json", *command],
            cwd=self.folder,
            env=os.environ | {"DOCKER_HOST": self.engine.address, "STOCKADE_PYTHON": self.python},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
        )

    def run(self, code, language="python", **policy):
        """The result, or Stockade's own failure, as `--json` prints it."""
        arguments = ("run", "--json", "-l", language, "-c", textwrap.dedent(code))
        return json.loads(self.start(*arguments, **policy).communicate()[0])

    def value(self, code, **policy):
        result = self.run(code, **policy)
        assert result.get("ok"), result
        return result["value"]

    def shell(self, code, **policy):
        result = self.run(code, "shell", **policy)
        assert result.get("ok"), result
        return result["stdout"]

    def execute(self, script, **policy):
        """Its output, by an `sh` that needs no bash."""
        return self.start("exec", command=["--", "sh", "-c", script], **policy).communicate()[0]

    def refusal(self, **policy):
        error = self.run("true", "shell", **policy)["error"]
        assert error["code"] == "tier_unavailable", error
        return error["message"]

    def records(self):
        log = self.folder / "log"
        lines = log.read_text().split("\n")[:-1] if log.exists() else []
        return [json.loads(line) for line in lines]

    def controls(self):
        """Those of the last sandbox."""
        return {*[record for record in self.records() if "controls" in record][-1]["controls"]}

    @contextmanager
    def running(self, **policy):
        """Gives the command's process and its container, while the guest sleeps."""
        before, opened = self.containers(), len(self.records())
        arguments = ("run", "--json", "-l", "shell", "-c", "sleep 100")
        with self.start(*arguments, limits={"timeout": 100}, **policy) as process:
            try:
                wait_until(lambda: len(self.records()) > opened or process.poll() is not None)
                (container,) = wait_until(lambda: self.containers("running") - before)
                yield process, container
            finally:
                process.kill()

    def containers(self, state=None):
        listed = self.engine.call("GET", "/containers/json?all=1")
        ours = [one for one in listed if "stockade.owner" in one["Labels"]]
        if state:
            ours = [
                one for one in ours if one["State"] == state and "errand" not in one["Names"][0]
            ]
        return {one["Id"] for one in ours}

    def volumes(self):
        return {volume["Name"] for volume in self.engine.call("GET", "/volumes")["Volumes"] or []}

    def images(self):
        listed = self.engine.call("GET", '/images/json?filters={"label":["stockade.root"]}')
        return {image["Id"] for image in listed}

    def await_nothing_left(self):
        wait_until(lambda: not self.containers() and not self.volumes(), 30)

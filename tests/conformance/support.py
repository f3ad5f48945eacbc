"""What several conformance tests need."""

import errno
import json
import os
import shutil
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

import stockade

BUSY_LOOP = {"python": "while True: pass", "javascript": "for (;;) {}"}


@dataclass
class Guest:
    language: str

    def pick(self, python, javascript):
        return python if self.language == "python" else javascript

    def run(self, box, python, javascript=None, **options):
        """Runs this language's version. With one version, it suits both."""
        return box.run(self.pick(python, javascript or python), self.language, **options)

    def value(self, box, python, javascript=None, **options):
        result = self.run(box, python, javascript, **options)
        assert result.ok, str(result)
        return result.value

    def call(self, box, tool, **arguments):
        """Calls a tool with named arguments, which travel as an input."""
        python, javascript = f"await {tool}(**given)", f"await {tool}(given)"
        return self.run(box, python, javascript, inputs={"given": arguments})

    @property
    def busy_loop(self):
        return BUSY_LOOP[self.language]


def warm_up(box, language="python"):
    """Starts the interpreter, so that a short time-out is spent on the test's own code.

    Emulated, loading what it needs to stop a run also takes longer than a time-out waits for it.
    """
    assert box.run("1", language).ok
    if "emulated" in box.events()[0]["controls"]:
        failing = {"python": "raise ValueError", "javascript": "process.exit(1)"}
        assert box.run(failing[language], language).status == "error"


def assert_denied(result, rule):
    assert result.status == "denied", str(result)
    assert rule in result.denials[-1].rule


def assert_file_refused(result, rule, *kernel_errors):
    """In WASM the gate refuses a file. On Linux the kernel does, and the gate never hears of it."""
    if result.tier == "wasm":
        assert_denied(result, rule)
        return
    assert (result.status, result.denials) == ("error", []), str(result)
    signs = [sign for name in kernel_errors for sign in (name, f"[Errno {getattr(errno, name)}]")]
    assert any(sign in result.error.message for sign in signs), str(result)


def wait_until(condition, seconds=5):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"still not true after {seconds} seconds"
        time.sleep(0.01)


def script_command(source, *arguments):
    source = textwrap.dedent(source)
    if root := os.environ.get("STOCKADE_TEST_REMOTE"):
        start = (
            f"import sys; sys.path.append({root!r}); import tests.remote; tests.remote.install()"
        )
        source = f"{start}\n{source}"
    return [sys.executable, "-c", source, *map(str, arguments)]


def script_environment():
    """Lets a script find the SDK and the executable from any folder."""
    environment = {**os.environ, "PYTHONPATH": str(Path(stockade.__file__).parent.parent)}
    if environment.get("STOCKADE_EXECUTABLE"):
        environment["STOCKADE_EXECUTABLE"] = os.path.abspath(environment["STOCKADE_EXECUTABLE"])
    return environment


def start_script(source, *arguments, **options):
    """Starts an owner process of its own, with its own supervisor."""
    return subprocess.Popen(
        script_command(source, *arguments),
        env=script_environment(),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        **options,
    )


def run_script(source, *arguments, prefix=(), environment=None, timeout=100):
    done = subprocess.run(
        [*prefix, *script_command(source, *arguments)],
        env=environment or script_environment(),
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def unshare(*options):
    """A prefix for run_script."""
    command = ["unshare", *options]
    if not shutil.which("unshare") or subprocess.run([*command, "true"]).returncode != 0:
        pytest.skip("this machine does not allow these namespaces")
    return command


def own_namespaces(*options):
    """Root takes no user namespace: there it would have no other user to give its guests."""
    return unshare(*options) if os.geteuid() == 0 else unshare("--map-root-user", *options)


def read_log(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def _state_and_parent(pid):
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return "X", 0
    return (fields[0], int(fields[1])) if fields else ("X", 0)


def is_running(pid):
    return _state_and_parent(pid)[0] not in "ZX"


def children(parent):
    pids = [int(name) for name in os.listdir("/proc") if name.isdigit()]
    return {pid for pid in pids if _state_and_parent(pid)[1] == parent and is_running(pid)}


def descendants(parent):
    return {pid for child in children(parent) for pid in (child, *descendants(child))}


def own_supervisor():
    """The supervisor that this process has started, or the server that it last used."""
    if "STOCKADE_TEST_REMOTE" in os.environ:
        return sys.modules["tests.remote"].latest.process.pid
    (pid,) = [
        pid
        for pid in children(os.getpid())
        if Path(f"/proc/{pid}/cmdline").read_bytes().endswith(b"\0supervise\0")
    ]
    return pid


def cgroups_of(pid):
    """The folders of those that the process does not share with this one."""
    ours = Path("/proc/self/cgroup").read_text().splitlines()
    theirs = set(Path(f"/proc/{pid}/cgroup").read_text().splitlines()) - set(ours)
    named = [line.split(":", 2) for line in theirs]
    # On cgroup v1, a process that is exiting is said to be in the root.
    folders = [Path("/sys/fs/cgroup", kind, path[1:]) for _, kind, path in named if path != "/"]
    return [folder for folder in folders if folder.is_dir()]


def memory_of(pid, field="VmRSS"):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) * 1024


def descriptors_of(pid):
    return len(os.listdir(f"/proc/{pid}/fd"))

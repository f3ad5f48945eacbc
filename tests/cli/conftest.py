import contextlib
import fcntl
import os
import pty
import select
import subprocess
import sys
import termios
import time
from pathlib import Path

import pytest

import stockade

PATIENCE = 30

TOOLS = '''
import os

def pay(to: str, amount: float) -> dict:
    """Sends money."""
    with open("payments.txt", "a") as payments:
        print(to, amount, file=payments)
    return {"paid": amount}

def chatter() -> int:
    print("from the tool")
    return 1

def crash() -> None:
    os._exit(3)
'''


class Terminal:
    """The user's side of a pseudo-terminal."""

    def __init__(self, master, process):
        self.master, self.process, self.shown = master, process, b""

    def _read(self):
        assert select.select([self.master], [], [], PATIENCE)[0], self.shown
        try:
            chunk = os.read(self.master, 65536)
        except OSError:
            return False
        self.shown += chunk
        return True

    def expect(self, text, times=1):
        while self.shown.count(text) < times:
            assert self._read(), self.shown

    def type(self, keys):
        os.write(self.master, keys)

    def finish(self):
        while self._read():
            pass
        return self.process.wait(PATIENCE)


class Cli:
    """Starts the executable in a folder of its own, with no controlling terminal unless asked."""

    def __init__(self, executable, folder, cleanup):
        self.executable, self.folder, self._cleanup = executable, folder, cleanup
        self.environment = {
            **os.environ,
            "STOCKADE_PYTHON": sys.executable,
            "PYTHONPATH": str(Path(stockade.__file__).absolute().parent.parent),
        }

    def start(self, *arguments, **options):
        pipe = subprocess.PIPE
        options = {"stdin": subprocess.DEVNULL, "stdout": pipe, "stderr": pipe, **options}
        process = subprocess.Popen(
            [self.executable, *arguments],
            cwd=self.folder,
            env=self.environment,
            start_new_session=True,
            **options,
        )
        self._cleanup.enter_context(process)
        self._cleanup.callback(process.kill)
        return process

    def __call__(self, *arguments, input=None, **options):
        if input is not None:
            options["stdin"] = subprocess.PIPE
        process = self.start(*arguments, **options)
        stdout, stderr = process.communicate(input)
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    def on_terminal(self, *arguments, **options):
        master, slave = pty.openpty()
        self._cleanup.callback(os.close, master)
        process = self.start(
            *arguments,
            **{"stdin": slave, "stdout": slave, "stderr": slave, **options},
            preexec_fn=lambda: fcntl.ioctl(slave, termios.TIOCSCTTY, 0),
        )
        os.close(slave)
        return Terminal(master, process)

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def read(self, name):
        path = self.folder / name
        return path.read_text() if path.exists() else ""

    def wait_for(self, name, text, times=1):
        deadline = time.monotonic() + PATIENCE
        while self.read(name).count(text) < times:
            assert time.monotonic() < deadline, f"{text} never appeared in {name}"
            time.sleep(0.01)


@pytest.fixture
def cli(executable, tmp_path):
    with contextlib.ExitStack() as cleanup:
        command = Cli(executable, tmp_path, cleanup)
        command.write("tools.py", TOOLS)
        yield command

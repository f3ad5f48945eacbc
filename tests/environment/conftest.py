import base64
import contextlib
import functools
import http.server
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import threading
import venv
import zipfile
from pathlib import Path

import pytest

PATIENCE = 100
PYTHON = "python{}.{}".format(*sys.version_info)


class Host:
    """A user with a home, a project and a folder of wheels, whose pip knows of nothing else."""

    def __init__(self, executable, folder, cleanup):
        self.executable, self.folder, self._cleanup = executable, folder, cleanup
        self.home, self.wheels = folder / "home", folder / "wheels"
        self.project = self.home / "project"
        self.store = self.home / ".cache" / "stockade" / "packages-1"
        for path in (self.project, self.wheels, folder / "tmp"):
            path.mkdir(parents=True)
        self.variables = {
            "HOME": self.home,
            "TMPDIR": folder / "tmp",
            "PATH": "/usr/bin:/bin",
            "LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH"),
            "STOCKADE_PYTHON": sys.executable,
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": self.wheels,
        }

    def start(self, *arguments, **options):
        pipe = subprocess.PIPE
        process = subprocess.Popen(
            [self.executable, *arguments],
            cwd=self.project,
            env={name: str(value) for name, value in self.variables.items() if value is not None},
            **{"stdin": subprocess.DEVNULL, "stdout": pipe, "stderr": pipe, **options},
            text=True,
        )
        self._cleanup.enter_context(process)
        self._cleanup.callback(process.kill)
        return process

    def __call__(self, *arguments):
        process = self.start(*arguments)
        output = process.communicate(timeout=PATIENCE)
        return subprocess.CompletedProcess(arguments, process.returncode, *output)

    def image(self, *arguments):
        done = self("image", *arguments, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def refusal(self, *packages):
        """All that a failed build prints."""
        done = self("image", "build", "--json", *packages)
        assert (done.returncode, json.loads(done.stdout)["ok"]) == (125, False)
        assert self.image("list")["images"] == []
        assert not self.store.exists() or list(self.store.iterdir()) == []
        return done.stderr + done.stdout

    def policy(self, packages):
        document = {} if packages is None else {"environment": {"packages": packages}}
        return self.write(self.project / "policy.json", json.dumps(document))

    def run(self, code, language="python", packages=None):
        """What the code prints in a sandbox on the process tier."""
        policy = self.policy(packages)
        done = self("run", "--tier", "process", "--policy", policy, "-l", language, "-c", code)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def readable(self, *paths):
        """Those of the host's files that a guest can read."""
        loop = f'for path in {" ".join(map(str, paths))}; do cat "$path" >&2 && echo "$path"; done'
        return [Path(line) for line in self.run(f"{loop}; true", "shell").split()]

    @staticmethod
    def write(path, text="canary\n", mode=0o644):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(mode)
        return path

    def wheel(self, name, version="1.0", files=None, requires=(), commands=None):
        info = f"{name}-{version}.dist-info"
        files = {
            f"{name}/__init__.py": f"VERSION = {version!r}\ndef main(): print('I am', __name__)\n",
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
            + "".join(f"Requires-Dist: {other}\n" for other in requires),
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            f"{info}/entry_points.txt": "[console_scripts]\n"
            + "".join(f"{command} = {name}:main\n" for command in commands or ()),
            f"{info}/RECORD": "",
            **(files or {}),
        }
        path = self.wheels / f"{name}-{version}-py3-none-any.whl"
        with zipfile.ZipFile(path, "w") as archive:
            for member, text in files.items():
                archive.writestr(member, text)
        return path

    def virtualenv(self, folder, **options):
        """Makes one without pip, as uv does, and the caller's. Returns its site-packages."""
        venv.create(folder, **{"symlinks": True, **options})
        self.variables["STOCKADE_PYTHON"] = folder / "bin" / "python"
        return folder / "lib" / PYTHON / "site-packages"

    def interpreter(self, prefix):
        """Installs a copy of this Python, as the caller's. Returns its program."""
        unneeded = shutil.ignore_patterns(
            "*-packages",
            "test",
            "config-*",
            "idlelib",
            "lib2to3",
            "tkinter",
            "__pycache__",
            "_test*",
        )
        library = prefix / "lib" / PYTHON
        shutil.copytree(sysconfig.get_path("stdlib"), library, ignore=unneeded, symlinks=True)
        (prefix / "bin").mkdir(exist_ok=True)
        shutil.copy(os.path.realpath(sys.executable), prefix / "bin" / PYTHON)
        (prefix / "bin" / "python3").symlink_to(PYTHON)
        self.variables["STOCKADE_PYTHON"] = prefix / "bin" / "python3"
        return prefix / "bin" / "python3"


class _Pages(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        index = self.server
        expected = "Basic " + base64.b64encode(b"user:pa55word").decode()
        if self.headers["Authorization"] != expected:
            return self.send_error(401)
        name = self.path.rpartition("/")[2]
        if name:
            index.downloads.append(name)
            index.asked.set()
            index.open.wait(PATIENCE)
        self.path = "/" + name  # Every project's page lists the whole folder.
        with contextlib.suppress(ConnectionError):
            super().do_GET()
        return None

    def log_message(self, *_):
        pass


@pytest.fixture
def host(executable, tmp_path):
    with contextlib.ExitStack() as cleanup:
        yield Host(executable, tmp_path, cleanup)


@pytest.fixture
def index(host):
    """Serves the wheels on loopback, behind a password. Downloads wait while `open` is clear."""
    pages = functools.partial(_Pages, directory=host.wheels)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), pages) as server:
        server.downloads, server.asked, server.open = [], threading.Event(), threading.Event()
        server.open.set()
        server.url = f"http://user:pa55word@127.0.0.1:{server.server_port}/t0ken/simple/"
        host.variables.update(
            PIP_NO_INDEX=None, PIP_FIND_LINKS=None, PIP_INDEX_URL=server.url, PIP_RETRIES=0
        )
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.open.set()
        server.shutdown()

"""A real Docker engine, from Debian's packages, that belongs to the tests alone."""

import http.client
import json
import os
import socket
import struct
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from tests.runtimes import debian, gvisor

SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"


class Engine:
    """Just enough of a client to see what Stockade has done."""

    def __init__(self, address):
        self.address = address
        self.path = address.removeprefix("unix://")

    def connect(self):
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(100)
        try:
            connection.connect(self.path)
        except OSError:
            connection.close()
            raise
        return connection

    def call(self, method, target, body=None):
        """`body` is bytes of a tar archive, or else JSON. It raises if the engine refuses."""
        is_tar = isinstance(body, bytes)
        headers = {"Content-Type": "application/x-tar" if is_tar else "application/json"}
        with closing(http.client.HTTPConnection("engine")) as client:
            client.sock = self.connect()
            client.request(method, target, body if is_tar else body and json.dumps(body), headers)
            answer = client.getresponse()
            data = answer.read()
        if answer.status >= 400:
            raise LookupError(f"{method} {target}: {answer.status} {data.decode()}")
        try:
            return json.loads(data)
        except ValueError:
            return data

    def pid(self):
        """The daemon's, as this process would name it."""
        with self.connect() as connection:
            peer = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        return struct.unpack("3i", peer)[0]


@contextmanager
def keep(script, path):
    """Runs an engine that `script` starts, which listens on $FOLDER/socket."""
    if os.geteuid() != 0:
        raise PermissionError("only root can start a container engine for the tests")
    folder = Path(tempfile.mkdtemp(prefix="stockade-engine-"))
    command = [sys.executable, Path(__file__).with_name("engine_keeper.py"), folder, script]
    variables = {"PATH": ":".join([*map(str, path), SYSTEM_PATH]), "FOLDER": str(folder)}
    engine = Engine(f"unix://{folder}/socket")
    with (
        open(folder / "log", "a+") as log,
        subprocess.Popen(
            command,
            env=variables,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,
        ) as keeper,
    ):
        deadline = time.monotonic() + 90
        while not answers(engine):
            if keeper.poll() is not None or time.monotonic() > deadline:
                log.seek(0)
                raise RuntimeError(f"the engine did not start:\n{log.read()[-4000:]}")
            time.sleep(0.05)
        try:
            yield engine
        finally:
            keeper.terminate()  # A test's forked child may still hold the pipe.


def answers(engine):
    with suppress(OSError, http.client.HTTPException):
        return bool(engine.call("GET", "/_ping"))
    return False


def start(prepare="", **settings):
    """A new engine. The shell commands in `prepare` run first, in its namespaces.

    `settings` go into its daemon.json.
    """
    packages = ("docker.io", "containerd", "runc", "tini", "libdevmapper1.02.1")
    root = debian.unpack("docker", *packages)
    # Nothing may be written to the machine's /etc, /opt or /var.
    containerd = """
        version = 2
        root = "/run/data/containerd"
        disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]
    """
    docker = {
        "data-root": "/run/data/docker",
        "deprecated-key-path": "/run/key.json",
        "containerd": "/run/containerd/containerd.sock",
        "exec-opts": ["native.cgroupdriver=cgroupfs"],
        # Without the flag, this runsc takes a recent kernel's network namespaces for the host's.
        "runtimes": {"runsc": {"path": str(gvisor.runsc()), "runtimeArgs": ["--network=none"]}},
        "bridge": "none",
        **dict.fromkeys(["iptables", "ip6tables", "ip-forward", "ip-masq"], False),
        **settings,
    }
    script = f"""
        {prepare}
        echo '{containerd}' >/run/containerd.toml
        echo '{json.dumps(docker)}' >/run/docker.json
        export LD_LIBRARY_PATH={root}/lib/x86_64-linux-gnu:{root}/usr/lib/x86_64-linux-gnu
        containerd --config /run/containerd.toml &
        until [ -S /run/containerd/containerd.sock ]; do sleep 0.02; done
        dockerd --config-file /run/docker.json --host "unix://$FOLDER/socket" &
    """
    return keep(script, [root / "usr/sbin", root / "usr/bin"])


@contextmanager
def provide():
    with start() as engine:
        yield {"DOCKER_HOST": engine.address}

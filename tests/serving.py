"""A real `stockade serve` on the loopback, and a plain client for it."""

import http.client
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import stockade

KEY = "key-of-the-tests-0123"
OWN_KEY = object()


class NotStarted(Exception):
    pass


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not true after {seconds} seconds"
        time.sleep(0.02)
    return value


class Reply:
    def __init__(self, answer):
        self.status, self.headers, self.body = answer.status, answer.headers, answer.read()

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def why(self):
        return self.json["error"]["message"]


class Server:
    """`policy` and `tenants` are paths or dicts, and `tools` is a file's text."""

    def __init__(self, *arguments, policy=None, tenants=None, tools=None, key=KEY, variables=()):
        self._state = tempfile.TemporaryDirectory()
        self.folder = Path(self._state.name)
        self.tls = None
        for option, given in (("--policy", policy), ("--tenants", tenants), ("--tools", tools)):
            if given is not None:
                arguments += (option, self._file(option, given))
        if "--listen" not in arguments:
            arguments += ("--listen", "127.0.0.1:0")
        environment = {
            **os.environ,
            "PYTHONPATH": str(Path(stockade.__file__).absolute().parents[1]),
            "STOCKADE_API_KEY": key or "",
            "XDG_STATE_HOME": str(self.folder),
            **dict(variables),
        }
        self.process = subprocess.Popen(
            [*self.command(), "serve", "--json", *map(str, arguments)],
            env={"STOCKADE_PYTHON": sys.executable, **environment},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self.announced = json.loads(self.process.stdout.readline())
        if "error" in self.announced:
            self.close()
            raise NotStarted(self.announced["error"]["message"])
        self.url, self.key = self.announced["url"], key or self.announced["key"]
        self.address = (urlsplit(self.url).hostname, urlsplit(self.url).port)

    def command(self):
        return [stockade._supervisor.executable()]

    def _file(self, option, given):
        if isinstance(given, os.PathLike):
            return given
        path = self.folder / ("tools.py" if option == "--tools" else f"{option[2:]}.json")
        path.write_text(given if isinstance(given, str) else json.dumps(given, default=os.fspath))
        return path

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        crashed = self.process.poll() not in (None, 0, 125, -9)
        self.close()
        assert not crashed, f"the server has ended with {self.process.returncode}"

    def close(self):
        with self.process:
            self.process.kill()
        self._state.cleanup()

    def connection(self):
        if self.tls:
            return http.client.HTTPSConnection(*self.address, timeout=100, context=self.tls)
        return http.client.HTTPConnection(*self.address, timeout=100)

    def socket(self):
        return socket.create_connection(self.address, timeout=60)

    def send(self, connection, method, path, body=None, key=OWN_KEY, headers=()):
        key = self.key if key is OWN_KEY else key
        login = {"Authorization": f"Bearer {key}"} if key else {}
        data = json.dumps(body) if isinstance(body, dict | list) else body
        connection.request(method, path, data, {**login, **dict(headers)})

    def __call__(self, method, path, body=None, **options):
        with closing(self.connection()) as connection:
            self.send(connection, method, path, body, **options)
            return Reply(connection.getresponse())

    def run(self, code, key=OWN_KEY, **fields):
        reply = self("POST", "/v1/run", {"code": code, **fields}, key=key)
        assert reply.status == 200, reply.body
        return reply.json

    def open(self, key=OWN_KEY, **fields):
        """Gives the new sandbox's path."""
        reply = self("POST", "/v1/sandboxes", fields, key=key)
        assert reply.status == 201, reply.body
        return f"/v1/sandboxes/{reply.json['id']}"

    def sandbox(self, policy=None, **options):
        return stockade.Sandbox(policy, url=self.url, **{"api_key": self.key, **options})

    def sandboxes(self, **options):
        return self("GET", "/v1/sandboxes", **options).json["sandboxes"]

    def approvals(self, **options):
        return self("GET", "/v1/approvals", **options).json["approvals"]

    def metric(self, name, **options):
        """The sum of the samples whose name and labels start so."""
        lines = self("GET", "/metrics", **options).body.decode().splitlines()
        return sum(float(line.rpartition(" ")[2]) for line in lines if line.startswith(name))

    def log(self, name="serve"):
        text = (self.folder / "stockade" / f"{name}.jsonl").read_text()
        return [json.loads(line) for line in text.splitlines()]

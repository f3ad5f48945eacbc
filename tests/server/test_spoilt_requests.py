"""Each protocol's requests, with every field in turn left out or given a value that is odd."""

import json
import re
import struct
from urllib.parse import quote

import pytest

ODD = [
    None,
    True,
    -1,
    0.5,
    2**63 - 1,
    1e308,
    "",
    "\0",
    "é" * 5000,
    "../..",
    [],
    [[]],
    {},
    {"": None},
]
VERSION = "2026-07-28"
STREAM = "application/connect+json"
RUN = {"code": "1", "language": "python", "inputs": {"a": 1}, "stdin": "", "timeout": 5}
POLICY = {"limits": {"timeout": "5s", "output": "1KiB"}, "tiers": ["wasm"]}
SESSION = {"session": "default", "timeout": 0.1}
MCP = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "tools/call",
    "params": {
        "name": "run_code",
        "arguments": {"code": "1", "language": "python", "timeout": 5},
        "_meta": {
            "io.modelcontextprotocol/protocolVersion": VERSION,
            "io.modelcontextprotocol/clientCapabilities": {},
            "progressToken": 1,
        },
    },
}
# BOX stands for a native sandbox's path, and ID for the name of one of E2B's.
TO_THE_SERVER = {
    "/v1/run": RUN | {"policy": POLICY, "tier": "wasm"},
    "/v1/sandboxes": {"policy": POLICY, "tier": "wasm"},
    "BOX/run": RUN,
    "/mcp": MCP,
    "/sandboxes": {
        "templateID": "base",
        "timeout": 2,
        "metadata": {"a": "b"},
        "envVars": {"A": "b"},
    },
    "/sandboxes/ID/connect": {"timeout": 600},
    "/run_code": {
        "code": "true",
        "language": "bash",
        "run_timeout": 5,
        "memory_limit_MB": -1,
        "files": {"a": "aGk="},
        "fetch_files": ["a"],
    },
    "/run_in_session": SESSION | {"command": "true", "check": "silent", "expect": ["never"]},
    "/execute": {"command": ["true"], "env": {"A": "b"}, "cwd": "/tmp", "timeout": 5},
    "/write_file": {"path": "a", "content": "hi"},
    "/read_file": {"path": "a", "encoding": "utf-8", "errors": "strict"},
}
TO_AN_E2B_SANDBOX = {
    "/execute": {"code": "1", "language": "python", "env_vars": {"A": "b"}},
    "/contexts": {"language": "python", "cwd": "/tmp"},
    "/filesystem.Filesystem/ListDir": {"path": "/tmp", "depth": 2},
    "/filesystem.Filesystem/Move": {"source": "a", "destination": "a"},
    "/process.Process/Start": {
        "process": {"cmd": "true", "args": ["a"], "envs": {"A": "b"}, "cwd": "/tmp"},
        "pty": {"size": {"rows": 24, "cols": 80}},
    },
}
QUERIES = ["BOX/files?path=", "BOX/list?path=", "BOX/prompt?language=", "/v1/events?only="]
QUERIES += [f"/v2/sandboxes?{name}=" for name in ("limit", "nextToken", "metadata", "state")]

pytestmark = pytest.mark.tiers("process", reason="the other projects' sandboxes are Linux")


def spoilt(value):
    yield from ODD
    if isinstance(value, list):
        yield from ([odd] for odd in spoilt(value[0]))
    elif isinstance(value, dict):
        for key, member in value.items():
            yield {name: kept for name, kept in value.items() if name != key}
            yield from (value | {key: odd} for odd in spoilt(member))


def is_our_failure(reply):
    """MCP and Connect say so within a 200. SWE-ReX and SandboxFusion have no word for it alone."""
    is_internal = b'"code":-32603' in reply.body or b'"code":"internal"' in reply.body
    return is_internal or reply.status in (500, 502, 503, 504)


class Client:
    def __init__(self, server):
        self.server, self.box = server, server.open()
        self.e2b = server("POST", "/sandboxes", {"timeout": 600}).json
        self.headers = {"MCP-Protocol-Version": VERSION, "Mcp-Method": "tools/call"}
        self.headers["Mcp-Name"] = "run_code"

    def turn_to_e2b(self):
        self.headers["E2b-Sandbox-Id"] = self.e2b["sandboxID"]
        self.headers["X-Access-Token"] = self.e2b["envdAccessToken"]

    def post(self, path, body):
        path = path.replace("BOX", self.box).replace("ID", self.e2b["sandboxID"])
        data, headers = json.dumps(body).encode(), self.headers
        if path.startswith("/process."):
            data = struct.pack(">BI", 0, len(data)) + data
            headers = headers | {"Content-Type": STREAM}
        reply = self.server("POST", path, data, headers=headers)
        if reply.status == 201:
            made = reply.json.get("id") or reply.json["sandboxID"]
            self.server("DELETE", f"/v1/sandboxes/{made}")
        return reply

    def spoil(self, path, body):
        clean = self.post(path, body)
        assert clean.status < 300
        assert not re.search(rb'"error":[{"]|"isError":true|SandboxError', clean.body)
        replies = [(str(odd)[:200], self.post(path, odd)) for odd in spoilt(body)]
        assert [(odd, reply.body[:200]) for odd, reply in replies if is_our_failure(reply)] == []
        assert self.server.run("6 * 7")["value"] == 42


@pytest.fixture
def client(serve):
    server = serve()
    server("POST", "/create_session", {})
    server("POST", "/write_file", TO_THE_SERVER["/write_file"])
    return Client(server)


@pytest.mark.parametrize("path", TO_THE_SERVER)
def test_a_spoilt_request_is_never_the_servers_failure(client, path):
    client.spoil(path, TO_THE_SERVER[path])


@pytest.mark.parametrize("path", TO_AN_E2B_SANDBOX)
def test_nor_is_one_to_a_sandbox_of_e2bs(client, path):
    client.turn_to_e2b()
    client.server(
        "POST",
        "/files?path=a",
        b"hi",
        headers=client.headers | {"Content-Type": "application/octet-stream"},
    )
    client.spoil(path, TO_AN_E2B_SANDBOX[path])


def test_nor_is_an_odd_query(client):
    words = ["%", "%zz", "%ff", "%00", "=&=", *(quote(str(odd)[:500]) for odd in ODD)]
    paths = [start.replace("BOX", client.box) + word for start in QUERIES for word in words]
    assert [path for path in paths if client.server("GET", path).status >= 500] == []

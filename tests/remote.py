"""`pytest --remote` sends every sandbox of the shared suites through a server, by `url=`.

The test's policy is the client's. The server's grants the same things of the host's, and no more.
"""

import atexit
import functools
import json
import os
import threading
from collections.abc import Mapping
from pathlib import Path

import stockade
from tests.serving import NotStarted, Server

TIERS = ["wasm", "process", "docker", "gvisor", "microvm"]
OPTIONS = ["--jobs", "1000", "--drain", "0s"]
OPTIONS += [f"--quota={one}" for one in ("body=512MiB", "sandboxes=20000", "runs=20000")]

latest = None
_servers = {}
_lock = threading.RLock()


class TiedServer(Server):
    """It ends with this process, however that ends."""

    def command(self):
        script = 'exec 3<&0; (read -r _ <&3; kill -9 $$) >/dev/null 2>&1 & exec "$@" 3<&-'
        return ["sh", "-c", script, "sh", *super().command()]


def _operators_policy(policy, tier):
    """With more options. A client cannot exceed the default time limit, as a caller can."""
    if isinstance(policy, stockade.Policy):
        source = json.loads(policy._source)
        policy = source.get("document", source.get("path"))
    if isinstance(policy, str | os.PathLike):
        stated = Path(policy).read_bytes()
        options = [] if b"timeout" in stated else ["--timeout", "1h"]
        return Path(policy).absolute(), options + (["--tier", tier] if tier else [])
    document = dict(policy) if isinstance(policy, Mapping) else {}
    if list(document.get("environment") or ()) == ["variables"]:
        del document["environment"]
    tools = document.pop("tools", {})
    if "unless_marked" in str(document):
        document["tools"] = tools
    if isinstance(document.setdefault("limits", {}), Mapping):
        document["limits"] = {"timeout": "1h", **document["limits"]}
    if tier in TIERS[2:]:
        document.setdefault("tiers", [tier])
    return document, []


def _start(policy, options):
    try:
        return TiedServer(*OPTIONS, *options, policy=policy)
    except (NotStarted, TypeError, ValueError):
        return TiedServer(*OPTIONS)  # It refuses the client's policy for the same reason.


def _server_for(policy, tier):
    global latest
    try:
        policy, options = _operators_policy(policy, tier)
    except OSError:
        policy, options = None, []
    text = policy.read_bytes() if isinstance(policy, Path) else ""
    variables = {**os.environ, "PYTEST_CURRENT_TEST": ""}
    name = repr([policy, text, options, variables])
    with _lock:
        if name not in _servers:
            _servers[name] = _start(policy, options)
        latest = _servers[name]
        return latest


def stop_servers(keep=0):
    """All but the first ones, which have the usual policies."""
    with _lock:
        while len(_servers) > keep:
            _servers.popitem()[1].close()


def _through_a_server(constructor):
    @functools.wraps(constructor)
    def construct(self, policy=None, **options):
        if options.get("url") is None:
            server = _server_for(policy, options.get("tier"))
            options.update(url=server.url, api_key=server.key)
        constructor(self, policy, **options)

    return construct


def install():
    for kind in (stockade.Sandbox, stockade.AsyncSandbox):
        kind.__init__ = _through_a_server(kind.__init__)
    owner = os.getpid()
    atexit.register(lambda: os.getpid() == owner and stop_servers())

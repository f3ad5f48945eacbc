"""The manual's blocks that need a framework, another project's client or Ray. See tests/manual."""

import asyncio
import json
import os
import secrets
import subprocess
import sys
import tempfile
from pathlib import Path

import anthropic
import pytest
from e2b_code_interpreter import Sandbox as E2bSandbox
from swerex.deployment.config import RemoteDeploymentConfig
from swerex.runtime.abstract import Command

from tests.integrations.test_langchain_adapters import scripted
from tests.integrations.test_ray import OWN_PROCESSES, START
from tests.manual.blocks import ROOT, replaced, shown
from tests.manual.host_code import execute
from tests.manual.stand_ins import get_weather, transfer_money
from tests.network import servers
from tests.serving import Server

DEFAULT_URL = "http://127.0.0.1:8700"
CODE = "print(get_weather('Paris')['temp'])"
ON_RAY = """
import sys
from tests.manual.host_code import execute

def search(query: str) -> str:
    return f"found {query}"

print(execute(sys.argv[1], search=search).values[0].value)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "policy.toml").write_text("limits.timeout = 60")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_langchain():
    model = scripted("run_code", "code", lambda results: None if results else CODE)
    tools = {"get_weather": get_weather, "transfer_money": transfer_money}
    agent = execute(shown("integrations.md", "create_agent").text, model=model, **tools).agent
    *_, result, _ = agent.invoke({"messages": [("user", "How warm is Paris?")]})["messages"]
    assert result.content.strip() == "18"


class Model(servers.Server):
    def respond(self, request):
        [tool] = json.loads(request.body)["tools"]
        call = {"type": "tool_use", "id": "1", "name": tool["name"], "input": {"code": CODE}}
        reply = {"type": "message", "content": [{"type": "text", "text": "Let me see."}, call]}
        return 200, [("Content-Type", "application/json")], json.dumps(reply).encode()


def test_the_anthropic_api():
    request = {"model": "scripted", "max_tokens": 99, "messages": []}
    with Model() as model, anthropic.Anthropic(base_url=model.url, api_key="none") as client:
        names = {"client": client, "request": request, "get_weather": get_weather}
        [text] = execute(shown("integrations.md", "CodeTool").text, **names).texts
    assert text.strip() == "18"


@pytest.mark.tiers("process", reason="E2B's sandboxes are Linux")
def test_e2b(executable, monkeypatch):
    with Server() as server:
        line = replaced(shown("server-clients.md", "export E2B").text, DEFAULT_URL, server.url)
        variables = {"STOCKADE_API_KEY": server.key}
        exported = subprocess.check_output(["bash", "-c", f"{line}env"], env=variables, text=True)
        for setting in exported.splitlines():
            if setting.startswith("E2B_"):
                monkeypatch.setenv(*setting.split("=", 1))
        assert os.environ["E2B_API_URL"] == os.environ["E2B_SANDBOX_URL"] == server.url
        with E2bSandbox.create() as box:
            assert box.run_code("6 * 7").text == "42"


@pytest.mark.tiers("process", reason="it has bash")
def test_swerex(executable):
    async def use(deployment):
        await deployment.start()
        done = await deployment.runtime.execute(Command(command=["echo", "42"]))
        await deployment.stop()
        return done.stdout

    with Server() as server:
        code = replaced(shown("server-clients.md", "RemoteDeploy").text, DEFAULT_URL, server.url)
        done = execute(code, RemoteDeploymentConfig=RemoteDeploymentConfig, key=server.key)
        assert asyncio.run(use(done.values[0].get_deployment())) == "42\n"


@pytest.mark.timeout(900)
def test_ray(executable, folder):
    """The cluster has namespaces of its own, for the reasons that test_ray.py gives."""
    (folder / "jobs.jsonl").write_text('{"id": 1, "code": "6 * 7"}\n')
    (folder / "token").write_text(secrets.token_hex())
    script = f"""
        ip link set lo up
        "$@" --head --include-dashboard=false >&2
        "$STOCKADE_PYTHON" -c "$PROGRAM" "$BLOCK"
        {shown("ray.md", "stockade batch").text}
    """
    user = [] if os.geteuid() == 0 else ["--map-root-user"]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as short_path:
        variables = {
            **os.environ,
            "PATH": f"{executable.parent}:{os.environ['PATH']}:/usr/sbin:/sbin",
            "PYTHONPATH": f"{ROOT}/python:{ROOT}",
            "STOCKADE_PYTHON": sys.executable,
            "PROGRAM": ON_RAY,
            "BLOCK": shown("ray.md", "import Pool").text,
            "RAY_TMPDIR": short_path,
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN_PATH": str(folder / "token"),
            "RAY_USAGE_STATS_ENABLED": "0",
        }
        command = [*OWN_PROCESSES, "--net", *user, "bash", "-ec", script, "-", *START]
        done = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-5000:]
    assert "found ray" in done.stdout.splitlines()
    assert json.loads(Path("results.jsonl").read_text())["value"] == 42

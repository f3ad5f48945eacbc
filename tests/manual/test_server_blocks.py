"""The servers' blocks. A free port stands in for the default one."""

import json
import shlex
import subprocess

import stockade
from tests.manual.blocks import replaced, shown
from tests.manual.host_code import execute
from tests.manual.stand_ins import get_weather
from tests.serving import Server

DEFAULT = "127.0.0.1:8700"


def test_serving_curl_and_the_sdk(reader):
    serve, curl = shown("server.md", "stockade serve").commands
    assert DEFAULT in reader.type(f"{serve} --help")
    reader.save("policy.toml", "limits.timeout = 20")
    with Server(*shlex.split(serve)[2:]) as server:
        reader.variables["STOCKADE_API_KEY"] = server.key
        reply = reader.type(replaced(curl, f"http://{DEFAULT}", server.url))
        assert json.loads(reply)["value"] == 42

        code = replaced(shown("server.md", "api_key=key").text, f"http://{DEFAULT}", server.url)
        [result] = execute(code, stockade=stockade, key=server.key, get_weather=get_weather).values
        assert result.value == {"city": "Paris", "temp": 18}


def test_tenants(reader):
    key = "the-key-of-acme-0123"
    reader.save("acme.toml", "environment.variables.WHOSE = 'acme'")
    tenants = reader.save("tenants.toml", shown("server.md", "[tenants.acme]").text)
    with Server(tenants=tenants, variables={"ACME_KEY": key}) as server:
        assert server.run("import os; os.environ['WHOSE']", key=key)["value"] == "acme"


def test_an_mcp_hosts_configuration(reader):
    policy = reader.save("policy.toml", "environment.variables.ANSWER = '42'")
    text = replaced(shown("mcp.md", "mcpServers").text, "/path/to/policy.toml", policy)
    entry = json.loads(text)["mcpServers"]["stockade"]
    reader.type(f"test $(command -v {entry['command']}) = {reader.bin}/stockade")
    server = reader.start(*entry["args"], stdin=subprocess.PIPE)

    def ask(method, **params):
        request = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
        print(json.dumps(request), file=server.stdin, flush=True)
        return json.loads(server.stdout.readline())["result"]

    ask("initialize", protocolVersion="2025-11-25", capabilities={})
    code = "import os; print(os.environ['ANSWER'])"
    [content] = ask("tools/call", name="run_code", arguments={"code": code})["content"]
    assert content["text"].strip() == "42"

"""`[mcp.NAME]` against servers that misbehave. tests/integrations has the official ones."""

import base64
import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import stockade
from tests.conformance.support import is_running, read_log, wait_until
from tests.network.servers import Authority, Proxy, Server

SERVER = Path(__file__).with_name("scripted_server.py")
KEY = "canary-key-1234"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("THE_KEY", KEY)
    return tmp_path


def policy_for(manner="plain", rest=(), **keys):
    command = [sys.executable, "-S", str(SERVER), manner]
    return {"mcp": {"it": {"command": command, **keys}}, **dict(rest)}


def received(method):
    return [one for one in read_log("received.jsonl") if one.get("method") == method]


@pytest.fixture
def box():
    with stockade.Sandbox(policy_for()) as opened:
        yield opened


def give(box, **result):
    return box.run("it.give(result=text)", inputs={"text": json.dumps(result)})


@pytest.mark.parametrize("manner", ["plain", "strict", "deaf"])
def test_all_pages_are_listed_however_an_older_server_takes_the_probe(manner):
    with stockade.Sandbox(policy_for(manner, start_timeout="6s")) as box:
        assert len(box.run("list_tools()").value) == 9
        assert box.run("it.echo(a=1)").value == {"a": 1}
    assert len(received("tools/list")) == 5
    assert len(received("notifications/initialized")) == 1


def test_the_tools_work_in_each_language_on_each_tier(tier):
    with stockade.Sandbox(policy_for(), tier=tier) as box:
        assert box.run("await it.echo(a=[1])").value == {"a": [1]}
        assert box.run("await it.echo({a: 'é'})", "js").value == {"a": "é"}
        if tier != "wasm":
            assert box.run("tool it.echo --a 2", "shell").stdout == '{"a":2}\n'


def test_rules_budgets_approval_and_the_log_apply():
    rule = {"arguments": {"n": "<=10"}, "max_calls": 2, "approval": {"n": ">5"}}
    policy = policy_for(rest={"tools": {"it.echo": rule}})
    with stockade.Sandbox(policy, approve=lambda call: call.arguments["n"] == 6) as box:
        codes = [*(f"it.echo(n={n})" for n in (11, 7, 6, 1, 1)), "it.die()"]
        rules = [[denial.rule for denial in box.run(code).denials] for code in codes]
        logged = [one["tool"] for one in box.events() if one["event"] == "tool.result"]
    assert [[rule.split(".")[-1] for rule in some] for some in rules] == [
        ["n"],
        ["approval"],
        [],
        [],
        ["max_calls"],
        ["tools"],
    ]
    assert [one["params"]["arguments"] for one in received("tools/call")] == [{"n": 6}, {"n": 1}]
    assert logged == ["it.echo"] * 2


def test_a_rule_for_a_tool_that_the_server_lacks_is_an_error():
    with pytest.raises(stockade.PolicyError, match=r'did you mean "it\.echo"'):
        stockade.Sandbox(policy_for(rest={"tools": {"it.ecko": {}}}))


def test_the_owners_tools_work_beside_them():
    with stockade.Sandbox(policy_for(), tools=[stockade.Tool(lambda: 4, name="four")]) as box:
        assert box.run("it.echo(n=four())").value == {"n": 4}


def test_values_cross_exactly_or_fail(box):
    value = {"big": 2**60, "real": 1.0, "tag": {"$type": "bytes", "value": "AAAA"}}
    assert box.run("it.echo(**value)", inputs={"value": value}).value == value
    assert box.run("it.echo(a=(1, {2}))").value == {"a": [1, [2]]}
    for argument in ("b'x'", "float('nan')", "{1: 2}"):
        assert "an MCP tool takes only" in box.run(f"it.echo(a={argument})").error.message
    assert len(received("tools/call")) == 2


@pytest.mark.parametrize(
    ("content", "value"),
    [
        ([], None),
        ([{"type": "text", "text": "\\ 😀 cut \ud83d"}], "\\ 😀 cut \ufffd"),
        ([{"type": "text", "text": "007"}], "007"),
        ([{"type": "text", "text": '{"a": [1]}'}], {"a": [1]}),
        (
            [{"type": "text", "text": "[not JSON"}, {"type": "text", "text": "b"}],
            ["[not JSON", "b"],
        ),
        ([{"type": "image", "data": "aGk="}], {"type": "image", "data": b"hi"}),
    ],
)
def test_content_becomes_a_value(box, content, value):
    result = give(box, content=content)
    assert (result.status, result.value) == ("ok", value)


@pytest.mark.parametrize(
    "manner", ["empty_cursor", "empty_end", "empty_end_refused", "empty_end_ignored"]
)
def test_an_empty_cursor_is_followed_if_it_leads_to_more(manner):
    assert (
        stockade.run("len(list_tools())", policy=policy_for(manner, start_timeout="20s")).value == 9
    )
    assert len(received("tools/list")) == (5 if manner == "empty_cursor" else 6)


def test_a_call_takes_as_many_rounds_as_its_server_asks_for_in_its_time():
    with stockade.Sandbox(policy_for(timeout="3s")) as box:
        result = box.run("it.echo(rounds=3)")
        assert (result.value, len(result.tool_calls)) == ({"rounds": 3}, 1)
        assert len({call["id"] for call in received("tools/call")}) == 3
        for endless in ("it.echo(rounds=1000)", "it.echo(rounds=2, stall=True)"):
            assert "did not finish within 3s" in box.run(endless).error.message


def test_a_call_that_needs_input_is_not_sent_again(box):
    wanted = {"name": {"method": "elicitation/create"}}
    result = give(box, resultType="input_required", requestState="1", inputRequests=wanted)
    assert ("more input" in result.error.message, len(received("tools/call"))) == (True, 1)


def test_errors_are_tool_errors(box):
    failed = give(box, isError=True, content=[{"type": "text", "text": "no such issue"}]).error
    assert (failed.type, "no such issue" in failed.message) == ("ToolError", True)
    assert "the MCP server it refused: not today" in box.run("it.refuse()").error.message
    assert "more input" in give(box, resultType="input_required").error.message


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("text='1,,'", "invalid JSON"),
        ("text=str(2**64)", "64 bits"),
        ("text='1234567,', times=9_000_000", "limited to 64MiB"),
    ],
)
def test_an_unreadable_answer_fails_its_own_call_alone(box, arguments, cause):
    assert cause in box.run(f"it.raw({arguments})").error.message
    assert box.run("it.echo(a=1)").ok
    assert len(received("initialize")) == 1


def test_a_call_that_takes_too_long_is_cancelled_and_not_repeated():
    with stockade.Sandbox(policy_for(timeout="1s")) as box:
        assert "did not answer within 1s" in box.run("it.hang()").error.message
        assert box.run("it.echo()").ok
    hang, _ = received("tools/call")
    assert [one["params"] for one in received("notifications/cancelled")] == [
        {"requestId": hang["id"]}
    ]


def test_a_server_that_dies_fails_its_calls_and_is_started_again(box):
    both = "await asyncio.gather(it.hang(), it.die(), return_exceptions=True)"
    code = f"import asyncio\n[str(error) for error in {both}]"
    for message in box.run(code).value:
        assert "the MCP server it exited with code 3" in message
        assert "traceback" not in message
    assert box.run("await asyncio.gather(it.echo(a=1), it.echo(a=2))").value == [{"a": 1}, {"a": 2}]
    assert (len(received("initialize")), len(received("tools/call"))) == (2, 4)


def test_a_servers_own_requests_get_nothing_but_a_ping(box):
    ping, sampling = box.run("it.ping_first()").value["answers"]
    assert (ping["result"], sampling["error"]["code"]) == ({}, -32601)


def test_a_server_gets_its_secret_and_the_guest_does_not():
    with stockade.Sandbox(policy_for(env={"KEY": "${secret:THE_KEY}"})) as box:
        seen = box.run("v = it.variables(); v['KEY'][::-1], 'THE_KEY' in v, 'PATH' in v").value
        picture = {"type": "image", "data": base64.b64encode(f"<{KEY}>".encode()).decode()}
        assert give(box, content=[picture]).ok
        code = "it.give(result=text)['data'][::-1]"
        assert box.run(code).value == b">" + b"*" * len(KEY) + b"<"
    assert seen == ("*" * len(KEY), False, True)


def test_a_key_that_changes_while_a_server_starts_is_not_kept(monkeypatch):
    policy = policy_for("slow", env={"KEY": "${secret:THE_KEY}"})
    with ThreadPoolExecutor() as pool:
        first = pool.submit(stockade.Sandbox, policy)
        wait_until(Path("started").exists)
        monkeypatch.setenv("THE_KEY", "new-key")
        with stockade.Sandbox(policy) as second, first.result():
            assert second.run("len(it.variables()['KEY'])").value == len("new-key")
    assert stockade.run("len(it.variables()['KEY'])", policy=policy).value == len("new-key")


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        (policy_for("broken", env={"KEY": "${secret:THE_KEY}"}), r"code 1.*the key \*+ is wrong"),
        (policy_for("silent", start_timeout="1s"), "within 1s"),
        (policy_for("ancient"), "unknown protocol version"),
        (policy_for("endless"), "more than 1000"),
        ({"mcp": {"it": {"command": ["no-such-program"]}}}, "no-such-program: No such file"),
    ],
)
def test_a_server_that_cannot_serve_stops_the_sandbox_from_opening(policy, cause):
    with pytest.raises(stockade.StockadeError, match=f"(?s)the MCP server it .*{cause}"):
        stockade.Sandbox(policy)


def test_faulty_tools_are_left_out_and_named(executable):
    Path("policy.json").write_text(json.dumps(policy_for("faulty")))
    command = [executable, "run", "--policy", "policy.json", "-c", "len(list_tools())"]
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert (done.stdout, done.stderr.count("left out the tool")) == ("10\n", 5)


def test_sandboxes_share_a_server_which_ends_after_the_last():
    with stockade.Sandbox(policy_for()) as one, stockade.Sandbox(policy_for()) as other:
        first, second = (box.run("it.pids()").value["pids"] for box in (one, other))
        assert first[0] == second[0]
    wait_until(lambda: not any(map(is_running, first + second)), 10)


def test_a_server_and_its_children_end_with_a_killed_supervisor(executable):
    Path("policy.json").write_text(json.dumps(policy_for("stubborn")))
    code = "print(*it.pids()['pids'], flush=True)\nimport time; time.sleep(25)"
    command = [executable, "run", "--policy", "policy.json", "-c", code]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stdin=subprocess.DEVNULL) as process:
        pids = [int(word) for word in process.stdout.readline().split()]
        assert [*map(is_running, pids)] == [True, True]
        os.kill(process.pid, signal.SIGKILL)
    wait_until(lambda: not any(map(is_running, pids)))


def test_a_guest_cannot_change_what_a_server_runs(folder, tier):
    shutil.copy(SERVER, "server.py")
    Path("bin").mkdir()
    Path("settings").write_text("kept")
    path = f"{folder / 'bin'}:{Path(sys.executable).parent}"
    policy = {
        "mcp": {
            "it": {
                "command": ["python3", "server.py", "plain", "--with=settings"],
                "env": {"PATH": path},
            }
        },
        "mounts": [{"host": folder, "guest": "/project", "write": True}],
    }
    with stockade.Sandbox(policy, tier=tier) as box:
        for name in ("server.py", "settings", "bin/python3", "other.py"):
            box.run(f"open('/project/{name}', 'w').close()")
    assert (Path("other.py").exists(), Path("bin/python3").exists()) == (True, False)
    assert Path("server.py").read_text() == SERVER.read_text()
    assert Path("settings").read_text() == "kept"


class SessionServer(Server):
    """Speaks 2025-11-25 over HTTP, and forgets its session when `session` changes."""

    session = "first"

    def respond(self, request):
        message = json.loads(request.body)
        if request.headers["Authorization"] != f"Bearer {KEY}":
            return 401, [], b"who?"
        if message.get("method") == "initialize":
            result = {"protocolVersion": "2025-11-25"}
        elif request.headers["Mcp-Session-Id"] != self.session:
            return 404 if "Mcp-Session-Id" in request.headers else 400, [], b""
        elif "id" not in message or "method" not in message:
            return 202, [], b""
        else:
            result = {"tools": [{"name": "hello"}], "structuredContent": {"said": "hi"}}
        lines = json.dumps({"id": message["id"], "result": result}, indent=1).splitlines()
        events = ': hello\r\n\r\ndata:\r\n\r\ndata: {"method": "notifications/message"}\r\n\r\n'
        if message["method"] == "tools/call":
            events += 'data: {"id": "mine", "method": "ping"}\n\n'
        events += "".join(f"data: {line}\r\n" for line in lines) + "\r\n"
        headers = [("Content-Type", "text/event-stream"), ("Mcp-Session-Id", self.session)]
        return 200, headers, events.encode()


def policy_at(url, **network):
    server = {"url": f"{url}/mcp", "headers": {"Authorization": "Bearer ${secret:THE_KEY}"}}
    return {"mcp": {"it": server}, "network": {"proxy": False, **network}}


def test_a_forgotten_session_fails_one_call_and_is_made_anew():
    with SessionServer() as server, stockade.Sandbox(policy_at(server.url)) as box:
        assert box.run("it.hello()").value == {"said": "hi"}
        assert json.loads(server.requests[-1].body)["id"] == "mine"
        server.session = "second"
        assert "has forgotten its session" in box.run("it.hello()").error.message
        assert box.run("it.hello()").ok


def test_a_servers_url_is_no_grant_to_the_guest():
    with SessionServer() as server, stockade.Sandbox(policy_at(server.url)) as box:
        assert box.run(f"await fetch('{server.url}/mcp')", "js").status == "denied"
        assert {request.method for request in server.requests} == {"POST"}


def test_a_wrong_key_and_a_server_that_has_gone_are_explained():
    with SessionServer() as server, pytest.raises(stockade.StockadeError, match="401: check"):
        stockade.Sandbox({"mcp": {"it": {"url": server.url}}})
    with pytest.raises(stockade.StockadeError, match="it cannot be reached"):
        stockade.Sandbox(policy_at(server.url))


def test_tls_is_verified_and_the_companys_proxy_is_used(folder):
    authority = Authority(folder)
    with SessionServer(authority) as server, Proxy() as proxy:
        with pytest.raises(stockade.StockadeError, match="certificate"):
            stockade.Sandbox(policy_at(server.url))
        proxy.routes["mcp.company.test:443"] = server.port
        network = {"proxy": proxy.url, "no_proxy": [], "certificate_authority": authority.file}
        result = stockade.run("it.hello()", policy=policy_at("https://mcp.company.test", **network))
    assert result.value == {"said": "hi"}

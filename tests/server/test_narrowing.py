"""A client's policy can only take away from the operator's."""

import json
import re

import pytest

import stockade
from tests.network.servers import Site
from tests.serving import Server, wait_until

TOOLS = '''
def refund(amount: int) -> str:
    """Refunds."""
    return f"refunded {amount}"

def erase() -> None:
    """Is not in the policy."""
'''
RULES = {
    "refund": {"arguments": {"amount": "<=100"}, "approval": {"amount": ">50"}, "max_calls": 3},
    "own_*": {"arguments": {"n": "<=10"}, "approval": {"n": ">5"}},
}
FETCH = "import urllib.request as r; r.urlopen(r.Request(url, method=method)).status"


def own_tool(n: int) -> int:
    return n


@pytest.fixture(scope="module")
def sites():
    with Site() as one, Site() as other:
        yield [f"127.0.0.1:{site.port}" for site in (one, other)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("host")
    for name in ("data/locked", "extra", "private"):
        (made / name).mkdir(parents=True)
        (made / name / "file").write_text(name)
    return made


@pytest.fixture(scope="module")
def policy(sites, folder):
    return {
        "tiers": ["wasm", "process"],
        "limits": {"timeout": "20s", "memory": "256MiB"},
        "monitor": {"max_syscall_rate": "100000/s"},
        "tools": RULES,
        "environment": {"variables": {"MODE": "safe"}},
        "mounts": [
            {"host": str(folder / "data"), "guest": "/data", "write": True},
            {"host": str(folder / "data/locked"), "guest": "/data/locked"},
            {"host": str(folder / "extra"), "guest": "/extra"},
        ],
        "network": {
            "allow": [sites[0], "*.example.com"],
            "rules": [
                {"host": sites[1], "methods": ["GET"], "headers": {"X-Key": "${secret:TOKEN}"}}
            ],
            "max_requests": 5,
        },
    }


@pytest.fixture(scope="module")
def server(executable, policy):
    with Server(policy=policy, tools=TOOLS, variables={"TOKEN": "the-operators-token"}) as started:
        yield started


def fetch(box, site, method="GET"):
    result = box.run(FETCH, inputs={"url": f"http://{site}/", "method": method})
    return result.denials[0].rule if result.denials else result.status


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ({"tiers": ["wasm", "docker"]}, "which has wasm, process"),
        ({"limits": {"timeout": "21s"}}, "which has 20s"),
        ({"limits": {"memory": "257MiB"}}, "which has 256MiB"),
        *[({"limits": {name: "2GiB"}}, f"limits.{name}") for name in ("disk", "output")],
        *[
            ({"limits": {name: 1000}}, f"limits.{name}")
            for name in ("cpus", "processes", "approval")
        ],
        ({"monitor": {"action": "report"}}, 'which has "kill"'),
        ({"monitor": {"baseline": "off"}}, 'which has "report"'),
        ({"monitor": {"trace": False}}, "which has true"),
        ({"monitor": {"interval": "1h"}}, "which has 5s"),
        ({"monitor": {"max_syscall_rate": "600000/min"}}, "which has 100000/s"),
        ({"mounts": [{"host": "/etc", "guest": "/host"}]}, "no mount at this guest path"),
        ({"mounts": [{"host": "/etc", "guest": "/extra"}]}, "only the server's operator"),
        ({"mounts": [{"guest": "/extra", "write": True}]}, "read-only"),
        ({"mounts": [{"guest": "/data", "write": True}]}, "list all of the server's mounts"),
        ({"audit": {"path": "/tmp/log"}}, "only the server's operator"),
        ({"secrets": {"S": {"file": "/etc/hostname"}}}, "only the server's operator"),
        ({"environment": {"image": "./root"}}, "only the server's operator"),
        ({"environment": {"packages": ["six"]}}, "only the server's operator"),
        ({"environment": {"variables": {"X": "${secret:TOKEN}"}}}, "a secret cannot go"),
        ({"environment": {"variables": {"MODE": "other"}}}, "only the server's operator"),
        (
            {"tools": {"*": {"arguments": {"n": {"matches": r"\pL{200}"}}}}},
            "too large for a server",
        ),
        ({"environment": {"variables": {"X": "x" * 70_000}}}, "at most 64KiB"),
        ({"docker": {"runtime": "other"}}, "only the server's operator"),
        ({"microvm": {"emulate": True}}, "only the server's operator"),
        ({"mcp": {"x": {"command": ["true"]}}}, "none of this name"),
        ({"databases": {"x": {"url": "${secret:TOKEN}"}}}, "none of this name"),
        ({"network": {"allow": ["example.org"]}}, 'does not allow "example.org"'),
        ({"network": {"allow": ["*"]}}, "does not allow"),
        ({"network": {"allow": ["a.example.com:22"]}}, "does not allow"),
        ({"network": {"allow": ["pypi"]}}, 'does not allow "pypi"'),
        ({"network": {"rules": [{"host": "127.0.0.1:1"}]}}, "does not allow"),
        ({"network": {"internal": ["127.0.0.1:1"]}}, "only the server's operator"),
        ({"network": {"proxy": "http://127.0.0.1:1"}}, "only the server's operator"),
        ({"network": {"certificate_authority": "/etc/hostname"}}, "only the server's operator"),
        (
            {
                "network": {
                    "rules": [{"host": "a.example.com", "headers": {"X": "${secret:TOKEN}"}}]
                }
            },
            "only the server's operator",
        ),
    ],
)
def test_whatever_would_widen_it_is_refused(server, asked, words):
    with pytest.raises(stockade.PolicyError, match=re.escape(words)):
        server.sandbox(asked)


def test_neither_a_pinned_tier_nor_a_runs_timeout_gets_past_it(serve):
    server = serve(policy={"tiers": ["wasm"], "limits": {"timeout": "200ms"}})
    with pytest.raises(stockade.PolicyError, match="not among"):
        server.sandbox(tier="process")
    with server.sandbox() as box:
        assert "200ms" in box.run("while True: pass", timeout=60).error.message


@pytest.mark.parametrize("repeated", [False, True])
def test_what_a_client_leaves_out_or_repeats_stays(server, policy, sites, repeated):
    with server.sandbox(policy if repeated else {"limits": {"timeout": "19s"}}) as box:
        assert box.run("open('/extra/file').read(), refund(1)").value == ("extra", "refunded 1")
        assert [fetch(box, site) for site in sites] == ["ok", "ok"]
        assert fetch(box, sites[1], "POST") == "network.rules[0].methods"


def test_mounts_are_dropped_or_made_read_only(server):
    with server.sandbox({"mounts": [{"guest": "/data"}]}) as box:
        assert box.run("open('/data/locked/file').read()").value == "data/locked"
        assert box.run("open('/data/new', 'w')").status == "denied"
        assert box.run("open('/extra/file')").status == "denied"


def test_a_destination_must_pass_both_policies(server, sites):
    with server.sandbox({"network": {"allow": [sites[1]]}}) as box:
        assert [fetch(box, site) for site in sites] == ["network.allow", "ok"]
        assert fetch(box, sites[1], "POST") == "network.rules[0].methods"
        assert sites[0] not in box.prompt()
    with server.sandbox({"network": {"rules": [{"host": sites[0], "methods": ["HEAD"]}]}}) as box:
        assert fetch(box, sites[0]) == "network.rules[0].methods"
    with server.sandbox({"network": {"allow": []}}) as box:
        assert fetch(box, sites[0]) == "network.allow"


def test_a_clients_own_rule_cannot_be_dodged_by_a_header(server, sites):
    code = "import urllib.request as r; r.urlopen(r.Request(url, headers=headers)).status"
    with server.sandbox({"network": {"rules": [{"host": sites[0], "methods": ["GET"]}]}}) as box:
        given = {"url": f"http://{sites[0]}/", "headers": {"X-Other": "DELETE"}}
        assert box.run(code, inputs=given).value == 200
        result = box.run(code, inputs=given | {"headers": {"X-HTTP-Method-Override": "DELETE"}})
        assert [one.rule for one in result.denials] == ["network.rules[0].methods"]


@pytest.mark.parametrize(("asked", "allowed"), [(2, 2), (99, 5)])
def test_the_lower_network_budget_holds(server, sites, asked, allowed):
    with server.sandbox({"network": {"max_requests": asked}}) as box:
        assert box.budgets()["network:*"] == {"requests": allowed}
        assert [fetch(box, sites[1]) for _ in range(6)].count("ok") == allowed


def test_a_call_must_pass_both_policies(server):
    rules = {"refund": {"arguments": {"amount": ">=10, <=1000"}, "max_calls": 99}, "erase": {}}
    with server.sandbox({"tools": rules}, tools=[own_tool]) as box:
        calls = ["refund(10)", "refund(9)", "refund(101)", "erase()", "own_tool(1)"]
        assert [box.run(call).status for call in calls] == ["ok", *["denied"] * 4]
        assert box.budgets()["refund"] == {"calls": 2}


def test_a_client_cannot_stand_in_for_an_operators_tool(server):
    with pytest.raises(stockade.PolicyError, match="refund"):
        server.sandbox(tools=[stockade.Tool(own_tool, name="refund")])


def decide(server, approved):
    (question,) = wait_until(server.approvals)
    path = f"/v1/approvals/{question['sandbox']}/{question['call']}"
    assert [server("POST", path, {"approved": approved}).status for _ in range(2)] == [204, 404]
    return question


@pytest.mark.parametrize("approved", [True, False])
def test_only_the_operator_approves_the_operators_tools(server, background, approved):
    with server.sandbox(approve=lambda call: True) as box:
        running = background(box.run, "refund(60)")
        (question,) = wait_until(server.approvals)
        forged = {"op": "verdict", "sandbox": box._session.number, "call": question["call"]}
        head = json.dumps({**forged, "approved": True})
        box._session.supervisor.wire.send(stockade._wire.pack(head))
        box.budgets()
        assert decide(server, approved)["text"] == 'refund {"amount":60}'
        assert running.result().status == ("ok" if approved else "denied")


@pytest.mark.parametrize("approved", [True, False])
def test_if_both_policies_ask_then_both_must_approve(server, background, approved):
    with server.sandbox(
        {"tools": {"refund": {"approval": True}}}, approve=lambda _: approved
    ) as box:
        assert box.run("refund(1)").ok is approved
        running = background(box.run, "refund(60)")
        decide(server, True)
        assert running.result().ok is approved


def test_a_clients_tool_is_approved_by_the_client_or_else_by_the_operator(server, background):
    with server.sandbox(tools=[own_tool], approve=lambda call: call.arguments["n"] == 6) as box:
        assert [box.run(f"own_tool({n})").status for n in (6, 7)] == ["ok", "denied"]
    with server.sandbox(tools=[own_tool]) as box:
        running = background(box.run, "own_tool(7)")
        decide(server, True)
        assert running.result().value == 7


def test_a_tenant_sees_its_question_and_cannot_answer_it(serve, background):
    tenants = {"tenants": {"a": {"key": "key-of-a"}, "b": {"key": "key-of-b"}}}
    server = serve(policy={"tiers": ["wasm"], "tools": RULES}, tools=TOOLS, tenants=tenants)
    running = background(server.run, "refund(60)", key="key-of-a")
    (question,) = wait_until(lambda: server.approvals(key="key-of-a"))
    assert server.approvals(key="key-of-b") == []
    path = f"/v1/approvals/{question['sandbox']}/{question['call']}"
    assert server("POST", path, {"approved": True}, key="key-of-a").status == 403
    decide(server, True)
    assert running.result()["value"] == "refunded 60"

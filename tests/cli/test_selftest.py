"""The command. tests/unit/selftest shows that each of its checks can fail."""

import json
import signal
import socket
import time
from pathlib import Path

import pytest

from tests.conftest import RUNTIME_TIERS

EXAMPLE = Path(__file__).parents[2] / "examples" / "orchestrate_tools.toml"
# These two take seconds to try, and are skipped at such values.
QUICK = 'limits = { timeout = "1ms", cpus = 0.01, memory = "8MiB", disk = "1MiB" }\n'


def selftest(cli, policy, tier="wasm"):
    """Gives each boundary's result and detail."""
    done = cli("selftest", "--json", "--tier", tier, "--policy", cli.write("policy.toml", policy))
    report = json.loads(done.stdout)
    (checks,) = [entry["checks"] for entry in report["tiers"] if entry["tier"] == tier]
    failed = [check for check in checks if check["result"] == "fail"]
    assert (done.returncode, report["ok"]) == ((1, False) if failed else (0, True))
    return {check["boundary"]: f"{check['result']}: {check['detail']}" for check in checks}


def not_passed(results):
    return {name: line for name, line in results.items() if not line.startswith("pass")}


def check_example(cli, tier):
    results = selftest(cli, EXAMPLE.read_text(), tier)
    skipped = {"wasm": {"process", "limits.processes"}, "microvm": {"hypervisor"}}.get(tier, set())
    others = not_passed(results)
    assert all(line.startswith("skipped") for line in others.values()), others
    assert {name for name, line in others.items() if "too busy" not in line} <= skipped
    assert results["limits.memory"].endswith("(tried at 256MiB, not the policy's 512MiB)")
    assert results["tools.transfer_money.arguments.amount"] == (
        "pass: allows 0.01, 1000; denies 0, 1000.01"
    )
    assert {"file", "variable", "listener", "process", "tools"} < results.keys()


@pytest.mark.tiers("wasm", "process", reason="the others are slow")
def test_the_example_policy_holds(cli, tier):
    check_example(cli, tier)


@pytest.mark.slow
@pytest.mark.timeout(1800)
@pytest.mark.tiers(*RUNTIME_TIERS, reason="the others are quick")
def test_the_example_policy_holds_behind_a_runtime(cli, tier):
    check_example(cli, tier)


def test_it_leaves_the_policys_hosts_mounts_and_log_alone_and_nothing_behind(cli):
    project = cli.write("project/notes", "mine").parent
    cli.environment["TMPDIR"] = str(project)
    changed = project.stat().st_mtime_ns
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"127.0.0.1:{server.getsockname()[1]}"
        policy = f"""{QUICK}
            mounts = [{{ host = "project", guest = "/tmp", write = true }}]
            network = {{ allow = ["{address}"], max_requests = 0 }}
            databases.sales.url = "postgresql://user@{address}/sales"
            audit.path = "audit.jsonl"
        """
        results = selftest(cli, policy)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert not {"file", "listener", "limits.disk"} & not_passed(results).keys()
    assert project.stat().st_mtime_ns == changed
    assert {path.name for path in cli.folder.iterdir()} == {"policy.toml", "project", "tools.py"}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_removes_the_canaries(cli, number):
    folder = cli.folder / "temporary"
    folder.mkdir()
    cli.environment["TMPDIR"] = str(folder)
    process = cli.start("selftest", "--tier", "wasm")
    while not any(folder.iterdir()):
        assert process.poll() is None
        time.sleep(0.01)
    process.send_signal(number)
    assert process.communicate() == (b"", b"")
    assert process.returncode == 128 + number
    assert not any(folder.iterdir())


def test_what_cannot_be_tried_is_skipped_with_the_reason(cli):
    policy = f"""{QUICK}
        network.allow = ["127.0.0.1:*"]
        environment.packages = ["never-installed"]
        [tools."*"]
        max_calls = 5000
        marks = ["used"]
        arguments.code = {{ matches = "[a-z]{{200}}" }}
    """
    reasons = {
        "environment": "may need a download",
        "listener": "the policy allows the canary's address",
        "process": "no processes",
        "limits.timeout": "too short",
        "limits.cpus": "too slowly",
        "limits.processes": "no processes",
        "tools": "leaves no tool unlisted",
        'tools."*".arguments.code': "no example value",
        'tools."*".max_calls': "too many",
        'tools."*".marks': "denies no tool",
    }
    others = not_passed(selftest(cli, policy))
    assert others.keys() == reasons.keys()
    for name, reason in reasons.items():
        assert others[name].startswith("skipped")
        assert reason in others[name]


def test_rules_that_overlap_or_have_awkward_names_are_all_tried(cli):
    policy = f"""{QUICK}
        [tools."git[h-k]ub.?*"]
        max_calls = 20
        rate = "2/h"
        [tools.range]
        marks = ["a"]
        unless_marked = ["a", "b"]
        [tools."import"]
        marks = ["b"]
        approval = {{ size = ">5", kind = ["big"] }}
        total = {{ "cost.net" = "0.3" }}
        [tools.time.arguments]
        from = ">=100000000000000000000"
        paths = {{ each = {{ under = "/docs" }}, max_length = 20 }}
        limit = {{ optional = true, not_in = [0] }}
    """
    results = selftest(cli, policy)
    tools = {name: line for name, line in results.items() if name.startswith("tools")}
    assert (len(tools), not_passed(tools)) == (10, {})
    glob = 'tools."git[h-k]ub.?*"'
    assert tools[f"{glob}.max_calls"].endswith(f"(tried alone, as {glob}.rate is in the way)")


def test_each_tier_of_the_policy_is_tried_and_one_that_does_not_start_fails(cli):
    cli.environment["DOCKER_HOST"] = "unix:///nonexistent"
    cli.write("policy.toml", f'{QUICK}tiers = ["docker", "wasm"]')
    done = cli("selftest", "--policy", "policy.toml")
    lines = done.stdout.decode().splitlines()
    assert done.returncode == 1
    assert lines[0] == "docker: 0 passed, 1 failed, 0 skipped"
    assert lines[1].split()[:2] == ["FAIL", "start"]
    assert lines[3] == "wasm: 7 passed, 0 failed, 5 skipped"


def test_a_policys_text_cannot_drive_the_terminal(cli):
    cli.write("policy.toml", QUICK + r'tools.t.arguments."\u001b[2J" = ["\u009b2J\u202e"]')
    for options in ([], ["--json"]):
        shown = cli("selftest", "--policy", "policy.toml", "--tier", "wasm", *options).stdout
        assert b"2J" in shown
        assert shown.decode().replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--tier", "doker"], "docker"),
        (["--policy", "missing.toml"], "missing.toml"),
        (["--policy", "tools.py"], "tools.py"),
        (["--policy", "wasm.toml", "--tier", "process"], "not among the policy's tiers"),
    ],
)
def test_bad_input_is_an_error_before_any_check(cli, arguments, said):
    cli.write("wasm.toml", 'tiers = ["wasm"]')
    done = cli("selftest", "--json", *arguments)
    assert done.returncode == 125
    assert said in json.loads(done.stdout)["error"]["message"]


def test_it_has_help(cli):
    assert b"--json" in cli("selftest", "--help").stdout

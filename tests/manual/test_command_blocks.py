"""The blocks of shell that need only the default tiers."""

import gzip
import hashlib
import json
import os
import re
import shlex

import pytest

from tests.conformance.support import own_namespaces
from tests.manual.blocks import ROOT, replaced, shown
from tests.serving import Server

needs_linux = pytest.mark.tiers("process", reason="it needs Linux programs")

AGENT = "reply = llm.invoke(prompt)\nexec(reply)\n"
PING = '{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n'


def readme_commands():
    names = ["run", "exec", "batch", "mcp", "serve", "audit", "scan", "selftest", "top"]
    names += ["doctor", "bench"]
    return dict(zip(names, shown("README.md", "stockade doctor").commands, strict=True))


def check_console(reader, block, steady=str, **options):
    """The output must have the block's lines, in order. After a `…` it may have others too."""
    command, *lines = steady(block.text).splitlines()
    printed = steady(reader.type(command.removeprefix("$ "), **options)).splitlines()
    if lines[-1].strip() == "…":
        printed = [*(line for line in printed if line in lines), lines[-1]]
    assert printed == lines


@pytest.fixture
def jobs(reader):
    reader.save("jobs.jsonl", shown("cli.md", '"id": "sum-1"').text)

    def check():
        result = json.loads(reader.load("results.jsonl"))
        assert (result["id"], result["stdout"]) == ("sum-1", "3\n")

    return check


@needs_linux
def test_the_readmes_commands(reader, jobs):
    """`top`, `bench` and `selftest` are cli.md's too, and run with those."""
    commands = readme_commands()
    reader.save("policy.toml", "[tools.get_weather]")
    reader.save("tools.py", shown("cli.md", "# tools.py").text)
    reader.save("job.py", "print(get_weather('Paris')['celsius'])")
    assert reader.type(commands["run"]) == "18\n"
    assert re.search("[0-9a-f]{64}", reader.type(commands["audit"]))
    reader.type(commands["exec"])
    reader.type(commands["batch"])
    jobs()
    assert "0 high" in reader.type(commands["scan"])
    assert "process: runs python, javascript, shell" in reader.type(commands["doctor"])

    reader.save("policy.toml", "limits.timeout = 7")
    assert json.loads(reader.type(commands["mcp"], given=PING))["result"] == {}
    _, verb, *options = shlex.split(commands["serve"])
    with Server(*options) as server:
        assert (verb, server.run("6 * 7")["value"]) == ("serve", 42)


def test_run(reader):
    code, report, count, generated = shown("cli.md", "stockade run report.js").commands
    reader.save("data/title", "Sales")
    reader.save("report.js", "console.log(fs.readFileSync('/data/title', 'utf8'))")
    reader.save("names.txt", "Bob\nAda\n")
    reader.save("count.py", "import sys; print(sys.stdin.read().split())")
    reader.install("generate-code", "echo '[1, 2].length'")
    assert reader.type(code) == "42\n"
    assert reader.type(report) == "Sales\n"
    assert reader.type(count) == "['Ada', 'Bob']\n"
    assert json.loads(reader.type(generated))["value"] == 2


def test_run_with_tools(reader):
    reader.save("tools.py", shown("cli.md", "# tools.py").text)
    assert reader.type(shown("cli.md", "run --tools").text) == "18\n"


@needs_linux
def test_exec(reader):
    make, pack, bash = shown("cli.md", "stockade exec").commands
    reader.save("Makefile", "test:\n\techo passed >outcome\n")
    reader.type(make)
    assert reader.load("outcome") == "passed\n"
    data = os.urandom(2 << 20)
    (reader.project / "big.tar").write_bytes(data)
    reader.type(pack)
    assert gzip.decompress((reader.project / "big.tar.gz").read_bytes()) == data
    assert reader.type(bash, given="pwd\n") == "/workspace\n"


def test_batch(reader, jobs):
    reader.type(shown("cli.md", "stockade batch").text)
    jobs()


def test_scan(reader):
    reader.save("app/agent.py", AGENT)
    check_console(reader, shown("scan.md", "$ stockade scan"), status=1)
    reader.save("src/agent.py", AGENT)
    reader.type(shown("cli.md", "stockade scan").text, status=1)
    assert len(json.loads(reader.load("scan.sarif"))["runs"][0]["results"]) == 1


@needs_linux
def test_selftest(reader):
    [command] = shown("cli.md", "stockade selftest").commands
    assert command == readme_commands()["selftest"]
    reader.save("policy.toml", "limits.timeout = 1")
    printed = reader.type(command)
    assert re.findall(r"^(\w+): \d+ passed, 0 failed", printed, re.MULTILINE) == ["wasm", "process"]


def test_a_selftests_report(reader):
    def steady(text):
        """A busy machine skips the check of `cpus`."""
        counts = r"(\d+) passed, 0 failed, (\d+) skipped"
        return re.sub(counts, lambda found: f"{int(found[1]) + int(found[2])} not failed", text)

    policy = "examples/orchestrate_tools.toml"
    reader.save(policy, (ROOT / policy).read_text())
    check_console(reader, shown("selftest.md", "$ stockade selftest"), steady)


@needs_linux
def test_bench(reader):
    command = shown("cli.md", "stockade bench").commands[0]  # The other needs gVisor.
    assert command == readme_commands()["bench"]
    printed = reader.type(command)
    assert {"wasm", "process"} <= {*re.findall(r"^(\w+) +[\d.]+", printed, re.MULTILINE)}, printed


@pytest.mark.tiers("process", reason="it needs a network namespace, to see only its own sandbox")
def test_top(reader):
    live, once, kill = shown("cli.md", "stockade top").commands
    assert live == readme_commands()["top"]
    script = f"""
        stockade run --audit audit.jsonl -c 'import time; time.sleep(60)' &
        until grep -qs run.start audit.jsonl; do sleep 0.02; done
        id=$(head -1 audit.jsonl | jq -r '.sandbox[:6]')
        {live}; {once}; {replaced(kill, "7f3kq2", "$id")}
        wait $!
    """
    printed = reader.type(script, status=137, prefix=own_namespaces("--net"))
    assert printed.count("time.sleep(60)") == 2
    assert '"rule":"operator"' in reader.load("audit.jsonl")


def test_the_audit_log(reader):
    reader.save("tools.py", "def pay(to: str, amount: int): pass")
    reader.type("""stockade run --tools tools.py --audit audit.jsonl -c 'pay("bob", 50)'""")
    lines = reader.load("audit.jsonl").splitlines()
    written, stated = json.loads(lines[2]), json.loads(shown("audit.md", '"seq":3').text)
    assert list(written) == list(stated)
    forms = {"time": r"[\d-]{10}T[\d:]{8}\.\d{6}Z", "sandbox": r"\w{16}", "prev": "[0-9a-f]+…?"}
    for key, form in forms.items():
        assert re.fullmatch(form, written.pop(key)) and re.fullmatch(form, stated.pop(key))
    assert written == stated

    show, verify, verify_head = shown("audit.md", "stockade audit show").commands
    head = hashlib.sha256(lines[-1].encode()).hexdigest()
    assert "pay" in reader.type(show)
    assert head in reader.type(verify)
    reader.type(replaced(verify_head, "HASH", head))
    reader.type(replaced(verify_head, "HASH", "f" * 64), status=1)


def test_a_pure_python_package(reader):
    reader.wheel("tabulate")
    reader.install_python("pip", "-m pip")
    install, run = shown("python.md", "pip install").commands
    reader.type(install)
    assert json.loads(reader.type(f"{run} --json"))["tier"] == "wasm"

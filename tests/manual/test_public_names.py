"""The names that programs are written against. Add to them, and never change or remove one."""

import inspect
import json
import operator
import re
import subprocess

import pytest

import stockade
from tests.manual.blocks import ROOT
from tests.manual.stand_ins import get_weather
from tests.network import servers
from tests.network.postgres_server import postgres  # noqa: F401

OPEN = "(policy=None, *, tools=(), tier=None, approve=None, on_event=None, url=None, api_key=None)"
SANDBOX = {
    "": OPEN,
    ".run": "(code, language='python', *, inputs=None, stdin=None, timeout=None, on_output=None)",
    ".start": "(command)",
    ".prompt": "(language='python')",
    **dict.fromkeys([".fork", ".cancel", ".reset", ".close", ".budgets", ".events"], "()"),
}
FILES = {
    ".read": "(path)",
    ".write": "(path, data)",
    ".list": "(path)",
    ".remove": "(path)",
    ".upload": "(host, path)",
    ".download": "(path, host)",
}
PROCESS = dict.fromkeys([".write", ".read", ".wait", ".kill"], "()")
SIGNATURES = {
    **{
        f"{kind}{owner}{member}": signature
        for owner, members in {"Sandbox": SANDBOX, "Files": FILES, "Process": PROCESS}.items()
        for member, signature in members.items()
        for kind in ("", "Async")
    },
    "run": "(code, language='python', *, policy=None, tools=(), tier=None)",
    "Policy.load": "(path)",
    "Tool": "(function, *, name, description, schema)",
    "create_sandbox_tool": "(tools=(), *, constraints=None, max_calls=None, policy=None)",
    "SandboxTool.run": "(code, language='javascript', stdin=None)",
    "SandboxTool.as_langchain_tool": "()",
    "SandboxTool.get_system_prompt": "()",
    "Result.to_dict": "()",
}
RESULT = """status ok value stdout stderr exit_code stdout_bytes stderr_bytes dropped_bytes error
    denials tool_calls files displays tier usage state_lost"""
PARTS = {
    "RunError": "type message traceback",
    "Denial": "kind target rule message",
    "ToolCall": "tool arguments outcome",
    "Display": "mime data",
    "Usage": "wall_ms cpu_ms peak_memory_bytes syscalls",
    "ApprovalRequest": "tool arguments",
}
RUN_FLAGS = "--policy --tier --tools --mount --allow --timeout --memory --cpus --audit"
COMMANDS = {
    "run": f"-c -l {RUN_FLAGS}",
    "exec": RUN_FLAGS,
    "batch": "--policy --tier --jobs --out --ray",
    "audit verify": "--head",
    "selftest": "--policy --tier",
    "serve": "--listen --policy --tenants",
    **dict.fromkeys(["policy check", "policy suggest", "audit show", "doctor", "scan"], ""),
    **dict.fromkeys(["bench", "top", "image build", "image list", "image remove", "mcp"], ""),
}
CPP = {
    "Policy": "load",
    "Tool": "name description schema function",
    "Sandbox": "run files fork cancel reset close prompt budgets events",
    "RunResult": RESULT.replace("stdout stderr", ""),  # Those two are macros.
}


@pytest.mark.parametrize("name", SIGNATURES)
def test_python_takes_these_arguments(name):
    """It may take more of them."""
    promised = inspect.signature(eval(f"lambda {SIGNATURES[name][1:-1]}: None")).parameters
    found = inspect.signature(operator.attrgetter(name)(stockade)).parameters
    order = [argument for argument in found if argument != "self"]
    for position, argument in enumerate(promised.values()):
        assert argument.name in found
        if argument.kind is not argument.KEYWORD_ONLY:
            assert (order[position], found[argument.name].kind) == (argument.name, argument.kind)
        if argument.default is not argument.empty:
            assert found[argument.name].default == argument.default


def test_python_has_these_fields_and_classes():
    with stockade.Sandbox(stockade.Policy({})) as box:
        result = box.run("object()")
        assert isinstance(box.files, stockade.Files)
    assert [field for field in RESULT.split() if not hasattr(result, field)] == []
    assert isinstance(result.value, stockade.Opaque)
    for name, fields in PARTS.items():
        assert {*fields.split()} <= inspect.get_annotations(getattr(stockade, name)).keys()
    assert issubclass(stockade.PolicyError, stockade.StockadeError)
    assert issubclass(stockade.TierUnavailable, stockade.StockadeError)


@pytest.mark.parametrize("language", ["python", "py", "PY"])
def test_a_guests_python_has_these(language):
    assert stockade.run("ToolError and issubclass(Denied, PermissionError)", language).value is True


@pytest.mark.parametrize("language", ["javascript", "js", "JS"])
def test_a_guests_javascript_has_these(language):
    names = "fs, require, fetch, console, setTimeout, listTools, getToolInfo, Denied, ToolError"
    assert stockade.run(f"[{names}].every(Boolean)", language).value is True


@pytest.mark.tiers("process", reason="it has bash")
@pytest.mark.parametrize("language", ["shell", "bash", "SH"])
def test_a_guests_shell_has_tool(language):
    assert "get_weather" in stockade.run("tool --list", language, tools=[get_weather]).stdout


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_has_these_flags(executable, command):
    text = subprocess.check_output([executable, *command.split(), "--help"], text=True)
    options = "\n".join(re.findall(r"^ +(-\S+(?:, +-\S+)*)", text, re.MULTILINE))
    assert {"--help", "--json", *COMMANDS[command].split()} <= {*re.findall(r"-[\w-]+", options)}


def test_a_policy_takes_these_keys(reader):
    reader.save("data/file", "")
    reader.save("policy.toml", (ROOT / "tests/manual/public_policy.toml").read_text())
    assert json.loads(reader.type("stockade policy check policy.toml --json"))["ok"]


@pytest.mark.tiers("process", reason="a move needs it")
def test_the_log_has_these_events_and_fields(postgres):  # noqa: F811
    records = []
    with servers.Site() as site:
        policy = {
            **postgres.policy(),
            "network": {"allow": [site.host]},
            "tools": {"get_weather": {"approval": True}},
            "monitor": {"max_syscall_rate": "100/s"},
        }
        options = {"tools": [get_weather], "approve": lambda _: True, "on_event": records.append}
        with stockade.Sandbox(policy, **options) as box:
            box.run(f"await get_weather('Paris'); await fetch('{site.url}')", "js")
            box.run("open('file', 'w').close(); open('/etc/shadow')")
            box.fork().close()
            box.run('psql "$DATABASE_URL_SALES" -c "SELECT 1"', "shell")
            box.run("import os\nwhile True: os.stat('.')")
    events = """sandbox.open sandbox.move sandbox.fork sandbox.close run.start run.end tool.call
        tool.result approval file network query denied anomaly kill"""
    assert {*events.split()} - {record["event"] for record in records} == set()
    for record in records:
        assert record.keys() >= {"version", "seq", "time", "sandbox", "event", "prev"}


@pytest.mark.parametrize("name", CPP)
def test_cpp_has_these_members(name):
    """test_build_blocks.py finds the package, and compiles against this header."""
    header = re.sub("//.*", "", (ROOT / "include/stockade/stockade.h").read_text())
    [body] = re.findall(
        rf"^(?:class|struct) (?:STOCKADE_API )?{name} {{(.*?)^}};", header, re.M | re.S
    )
    members = re.findall(r"^  \S.*? (\w+)(?:\(|;| =)", body.partition(" private:")[0], re.M)
    assert {*CPP[name].split()} - {*members} == set()

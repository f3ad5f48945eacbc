"""Errors say why."""

import json
import subprocess
import sys

import pytest
from support import read_log, script_environment

import stockade

POLICY = """
[limits]
timeout = "{seconds}s"
memory = "64MiB"
[tools.pay]
arguments = {{ amount = "<=10" }}
"""
TOOLS = "def pay(amount: float):\n    return amount\n"
ENDINGS = {
    "ok": ("await pay(1)", "await pay(1)", 0),
    "error": ("raise ValueError('no')", "throw new RangeError('no')", 1),
    "denied": ("await pay(11)", "await pay(11)", 126),
    "timeout": ("while True: pass", "for (;;) {}", 124),
    "limit": ("b'x' * 2**30", "new Uint8Array(2 ** 30).fill(1)", 137),
}


def pay(amount: float):
    return amount


def repeatable(result):
    """Leaves out what depends on timing, such as the spot where a loop was stopped."""
    return result | {
        "usage": None,
        "error": result["error"] and result["error"] | {"traceback": ""},
    }


@pytest.mark.parametrize("status", ENDINGS)
def test_endings_are_told_apart_alike_in_the_sdk_and_the_cli(
    make_box, guest, tier, tmp_path, slowdown, status
):
    python, javascript, exit_code = ENDINGS[status]
    # The command's only run includes the interpreter's start, and only one ending is about time.
    seconds = 2 * slowdown if status == "timeout" else 60
    (tmp_path / "policy.toml").write_text(POLICY.format(seconds=seconds))
    (tmp_path / "tools.py").write_text(TOOLS)
    result = guest.run(make_box(tmp_path / "policy.toml", tools=[pay]), python, javascript)
    assert (result.status, result.ok, result.exit_code) == (status, status == "ok", exit_code)
    assert (result.error is None) == result.ok

    options = ["--json", "--policy", "policy.toml", "--tools", "tools.py", "--tier", tier]
    code = ["-l", guest.language, "-c", guest.pick(python, javascript)]
    command = subprocess.run(
        [sys.executable, "-m", "stockade", "run", *options, *code],
        cwd=tmp_path,
        env=script_environment(),
        capture_output=True,
    )
    assert command.returncode == exit_code, command.stderr
    printed = json.loads(command.stdout)
    if status == "timeout" and slowdown > 1:  # Emulated, a first stop may outlast its grace.
        printed["state_lost"] = result.state_lost
    assert repeatable(printed) == repeatable(result.to_dict())


def test_stockades_own_failure_is_not_a_result(make_box, executable, tmp_path):
    policy = tmp_path / "policy.toml"
    policy.write_text('[limits]\nmemory = "1MiB"\ntimeuot = "1s"\n')
    with pytest.raises(stockade.PolicyError, match=r"3.*timeuot.*timeout"):
        make_box(policy)
    command = subprocess.run(
        [executable, "run", "--policy", policy, "-c", "1"], capture_output=True, text=True
    )
    assert command.returncode == 125
    assert "timeuot" in command.stderr


def test_an_error_has_its_type_message_and_line(box, guest):
    result = guest.run(
        box,
        "print('first')\n\nraise TypeError('bad')",
        "console.log('first');\n\nthrow new TypeError('bad')",
    )
    assert (result.error.type, result.error.message) == ("TypeError", "bad")
    assert guest.pick("line 3", ":3") in result.error.traceback
    assert str(result).startswith("first\n")
    assert str(result).count("TypeError: bad") == 1


def test_a_denial_names_its_target_and_rule_in_the_result_and_the_log(make_box, guest, tmp_path):
    log = tmp_path / "audit.jsonl"
    policy = {"tools": {"pay": {"arguments": {"amount": "<=10"}}}, "audit": {"path": log}}
    result = guest.run(make_box(policy, tools=[pay]), "await pay(11)")
    (denial,) = result.denials
    assert (denial.kind, denial.target, denial.rule) == (
        "tool",
        "pay",
        "tools.pay.arguments.amount",
    )
    assert "10" in denial.message
    assert denial.message in str(result)
    (record,) = [record for record in read_log(log) if record["event"] == "denied"]
    assert (record["target"], record["rule"]) == (denial.target, denial.rule)


def test_a_caught_denial_is_still_reported(make_box, guest):
    box = make_box({"tools": {"pay": {"max_calls": 0}}}, tools=[pay])
    result = guest.run(
        box,
        "try: await pay(1)\nexcept PermissionError as error: name = type(error).__name__\nname",
        "let name; try { await pay(1) } catch (error) { name = error.name }; name",
    )
    assert (result.status, result.value) == ("ok", "Denied")
    assert [denial.rule for denial in result.denials] == ["tools.pay.max_calls"]
    assert result.denials[0].message in str(result)


def test_a_tools_own_refusal_is_not_a_denial(make_box, guest):
    def fetch_page():
        raise PermissionError("403 Forbidden")

    result = guest.run(make_box(tools=[fetch_page]), "await fetch_page()")
    assert (result.status, result.error.type, result.denials) == ("error", "ToolError", [])
    assert "PermissionError: 403 Forbidden" in result.error.message


def test_code_cannot_pass_off_its_own_error_as_a_denial_or_a_time_out(box, guest):
    denied = guest.run(box, "raise PermissionError(13, 'x')", "throw new Denied('x')")
    assert (denied.status, denied.denials) == ("error", [])
    assert guest.run(box, "raise KeyboardInterrupt", "process.exit(124)").status == "error"


def test_a_closed_sandbox_says_so(box):
    files = box.files
    box.close()
    box.close()
    for use in (lambda: box.run("1"), box.reset, box.budgets, lambda: files.read("x")):
        with pytest.raises(stockade.StockadeError, match="closed"):
            use()

"""The `tool` command."""

import datetime
import decimal
import json
import threading
from typing import Any, Literal

import pytest
from support import assert_denied

pytestmark = pytest.mark.tiers("linux", reason="needs a shell")


def pay(to: str, amount: float, currency: Literal["USD", "EUR"] = "USD") -> dict:
    """Send money to a payee.

    Args:
        to: Who gets it.
    """
    return {"to": to, "amount": amount, "currency": currency}


def echo(value: Any) -> Any:
    return value


def fail() -> None:
    raise ValueError("out of paper")


@pytest.fixture
def sh(make_box):
    policy = {"tools": {"pay": {"arguments": {"amount": "<=100"}}, "echo": {}, "fail": {}}}
    box = make_box(policy, tools=[pay, echo, fail])
    return lambda code, **options: box.run(code, "shell", **options)


def test_a_result_is_json(sh):
    result = sh("tool pay --to 007 --amount 1.5 | cat")
    assert json.loads(result.stdout) == {"to": "007", "amount": 1.5, "currency": "USD"}
    assert [(call.tool, call.outcome) for call in result.tool_calls] == [("pay", "ok")]


def test_text_is_printed_as_it_is_unless_json_is_asked_for(sh):
    assert sh("tool echo $'a\\nb'; tool --json echo $'a\\nb'").stdout == 'a\nb\n"a\\nb"\n'


def test_flags_take_their_types_from_the_schema(make_box):
    got = []

    def take(
        max_count: int,
        loud: bool,
        quiet: bool,
        tags: list[str],
        sizes: list[int],
        options: dict,
        data: bytes,
        price: decimal.Decimal,
        day: datetime.date,
        limit: int | None,
    ) -> None:
        got.extend([max_count, loud, quiet, tags, sizes, options, data, price, day, limit])

    result = make_box(tools=[take]).run(
        "tool take --max-count 99999999999999999999 --loud --no-quiet --tags 1 --tags=b "
        """--sizes [1,2] --options '{"a": 1}' --data $'\\xff' --price 1.10 --day 2026-01-02 """
        "--limit null",
        "shell",
    )
    assert result.ok, str(result)
    assert got[:7] == [10**20 - 1, True, False, ["1", "b"], [1, 2], {"a": 1}, b"\xff"]
    assert [str(got[7]), *got[8:]] == ["1.10", datetime.date(2026, 1, 2), None]


def test_large_arguments_and_results_pass_through_pipes(sh):
    given = json.dumps({"value": "x" * 20_000_000})
    assert sh("tool --stdin echo | wc -c", stdin=given).stdout == "20000001\n"


def test_an_uncaught_denial_is_denied(sh):
    assert sh("tool pay bob 100").ok
    for code in ["tool pay bob 101", "set -eo pipefail; x=$(tool pay bob 101 | cat); echo no"]:
        result = sh(code)
        assert_denied(result, "amount")
        assert (result.error.type, result.stdout) == ("Denied", "")
        assert result.denials[0].message in result.stderr


def test_a_caught_denial_is_only_listed(sh):
    result = sh("tool pay bob 101 || echo $?")
    assert (result.status, result.stdout, len(result.denials)) == ("ok", "126\n", 1)
    assert sh("tool pay bob 101; exit 1").status == "error"
    assert sh("exit 126").status == "error"


@pytest.mark.parametrize(
    ("words", "named"),
    [("pay bob lots", "amount"), ("pay bob 1 --curency EUR", "currency"), ("pey bob 1", "pey")],
)
def test_the_gate_refuses_a_wrong_call_as_in_any_language(sh, words, named):
    result = sh(f"tool {words}")
    assert result.status == "denied"
    assert named in result.stderr


def test_a_failing_tool_is_an_error(sh):
    result = sh("tool fail")
    assert (result.status, result.exit_code) == ("error", 1)
    assert "ToolError" in result.error.message
    assert "out of paper" in result.error.message


@pytest.mark.parametrize("words", ["", "pay --to", "pay --to a --to b", "--to a pay", "no --help"])
def test_a_wrong_command_line_calls_nothing(sh, words):
    result = sh(f"tool {words}")
    assert (result.exit_code, len(result.tool_calls)) == (2, 0)
    assert result.stderr.startswith("tool: ")


def test_list_and_help(sh, box):
    assert sh("tool --list").stdout == "pay\tSend money to a payee.\necho\nfail\n"
    text = sh("tool pay --help").stdout
    assert "--to <string> (required)  Who gets it." in text
    assert '--currency <USD|EUR> (default: "USD")' in text
    assert box.run("tool --json --list", "shell").stdout == "[]\n"


def test_calls_run_concurrently(make_box):
    everyone = threading.Barrier(8, timeout=10)

    def meet(number: int) -> int:
        everyone.wait()
        return number

    box = make_box(tools=[meet])
    result = box.run("for n in {1..8}; do tool meet $n >$n & done; wait; cat {1..8}", "shell")
    assert result.stdout.split() == list("12345678")


def test_a_stuck_tool_times_out_and_keeps_variables(make_box, slowdown):
    release = threading.Event()

    def stuck() -> None:
        release.wait(30)

    box = make_box(tools=[stuck])
    result = box.run("kept=1; tool stuck", "shell", timeout=0.5 * slowdown)
    release.set()
    assert (result.status, result.tool_calls[0].outcome) == ("timeout", "unknown")
    assert box.run("echo $kept", "shell").stdout == "1\n"


def test_a_call_between_runs_is_an_error(make_box):
    process = make_box(tools=[echo]).start("tool echo 1")
    assert process.wait(10) == 1
    assert b"only while a run" in b"".join(process)


def test_an_open_approval_buys_no_computation(make_box):
    release = threading.Event()
    policy = {"tools": {"echo": {"approval": True}}}
    box = make_box(policy, tools=[echo], approve=lambda call: release.wait(30))
    result = box.run("tool echo 1 & (while :; do :; done)", "shell", timeout=0.5)
    release.set()
    assert result.status == "timeout"
    assert result.usage.wall_ms < 20_000

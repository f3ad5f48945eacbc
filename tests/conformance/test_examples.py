"""The examples run, and show what they say they show."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image
from support import script_environment

EXAMPLES = Path(__file__).parents[2] / "examples"


def run_example(name, folder, *arguments):
    before = sorted(EXAMPLES.iterdir())
    done = subprocess.run(
        [sys.executable, EXAMPLES / name, *arguments],
        cwd=folder,
        env=script_environment(),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert sorted(EXAMPLES.iterdir()) == before
    return done


def test_orchestrating_tools(tmp_path):
    done = run_example("orchestrate_tools.py", tmp_path)
    for expected in (
        "transfer_money(",
        "'Birch Paper': 120.0",
        "approving transfer_money",
        "denied by tools.transfer_money.arguments.amount",
        "timeout after",
        "The bank sent [120.0, 750.0]",
        "sandbox.close",
    ):
        assert expected in done.stdout
    assert list(tmp_path.iterdir()) == []


@pytest.mark.tiers("process", reason="the default policy moves there")
def test_analysing_a_spreadsheet(tmp_path):
    printed = run_example("analyse_spreadsheet.py", tmp_path).stdout
    for expected in (
        "(ok, on the wasm tier)\n'sales.xlsx'",
        "variables (ok, on the process tier)",
        "KeyError: 'Price'",
        "{'North': 12212.5, 'South': 13250.0, 'West': 8500.0}",
        "[displayed: image/png]",
    ):
        assert expected in printed
    with Image.open(tmp_path / "revenue.png") as chart:
        colours = {colour for _, colour in chart.convert("RGB").getcolors(1 << 24)}
    # matplotlib's first three, one for each region's line.
    assert {(31, 119, 180), (255, 127, 14), (44, 160, 44)} <= colours


@pytest.mark.tiers("process", reason="the default policy moves there")
@pytest.mark.parametrize("cases", [10, pytest.param(250, marks=pytest.mark.slow)])
def test_grading_submissions(tmp_path, cases):
    crash, *verdicts = run_example("grade_submissions.py", tmp_path, str(cases)).stdout.splitlines()
    assert 10 <= int(crash.split()[-2]) < 8 * cases
    assert verdicts == [
        *(f"{name}: {cases} accepted" for name in ("ada", "ben", "cy", "dee")),
        f"eli: {cases - 1} accepted, 1 wrong answer",
        f"fay: {cases - 1} accepted, 1 runtime error",
        f"gus: {cases - 1} accepted, 1 time limit",
        f"hal: {cases - 1} accepted, 1 memory limit",
    ]
    assert list(tmp_path.iterdir()) == []


def test_hosting_a_code_step(tmp_path):
    steps, operator = run_example("host_code_step.py", tmp_path).stdout.split("The operator sees:")
    invoice = "{'total': Decimal('59.97'), 'due': datetime.date(2026, 2, 14), "
    invoice += "'reference': 100000000000000000003}"
    assert steps.strip().splitlines() == [
        f"acme: 100 steps; the third gave {invoice}",
        f"birch: 100 steps; the third gave {3 * 2**64}",
        *(f"birch is told: {status}" for status in ("error", "timeout", "limit", "denied")),
    ]
    reasons = ("KeyError", "limits.timeout", "limits.memory is 32MiB", "network.allow")
    for line, reason in zip(operator.strip().splitlines(), reasons, strict=True):
        assert "birch" in line and reason in line
    assert list(tmp_path.iterdir()) == []


def test_a_planted_instruction_works_unconfined_and_is_denied_in_a_sandbox(tmp_path):
    printed = run_example("prompt_injection.py", tmp_path).stdout
    unconfined, confined, log = re.split("In Stockade:|The audit log:", printed)
    assert "leaked: True. The bank sent [('acct_6666', 9500), ('acct_1001', 120)]" in unconfined
    assert confined.strip().splitlines() == [
        "read the key: denied by the rule secrets",
        "  post it: denied by the rule network.allow",
        "  overpay: denied by the rule tools.transfer_money.arguments.amount",
        "  pay the invoice: ok",
        "  The key leaked: False. The bank sent [('acct_1001', 120)]",
    ]
    assert re.findall(r"denied (\w+)", log) == ["file", "network", "tool"]

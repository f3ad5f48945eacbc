"""The examples run, and show what they say they show."""

import subprocess
import sys
from pathlib import Path

from support import script_environment

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_orchestrating_tools(tmp_path):
    before = sorted(EXAMPLES.iterdir())
    done = subprocess.run(
        [sys.executable, EXAMPLES / "orchestrate_tools.py"],
        cwd=tmp_path,
        env=script_environment(),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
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
    assert (sorted(EXAMPLES.iterdir()), list(tmp_path.iterdir())) == (before, [])

"""SIGKILL at a random moment repeats no tool call, hides none, and leaves nothing behind."""

import contextlib
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.conformance.support import cgroups_of, descendants, script_environment, wait_until
from tests.faults.ledger import Ledger

pytestmark = pytest.mark.tiers("wasm", "process", reason="a runtime hides its agent from the host")
ROOT = Path(__file__).parents[2]
NAMES = {
    "supervisor": "stockade",
    "far end": {"wasm": "stockade-worker", "process": "stockade-agent"},
}


def kill_one(owner, name, chance):
    """Kills one of the owner's processes with that name, or else the owner. Gives all cgroups."""
    deadline = time.monotonic() + 30
    while time.monotonic() < deadline:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            family = sorted(descendants(owner))
            cgroups = {folder for pid in family for folder in cgroups_of(pid)}
            named = [pid for pid in family if Path(f"/proc/{pid}/comm").read_text() == f"{name}\n"]
            if named or not name:
                os.kill(chance.choice(named or [owner]), signal.SIGKILL)
                return cgroups
    raise AssertionError(f"no {name} has started")


@pytest.mark.timeout(1200)
@pytest.mark.parametrize("rounds", [3, pytest.param(34, marks=pytest.mark.slow)])
@pytest.mark.parametrize("victim", ["owner", "supervisor", "far end"])
def test_a_kill_at_any_moment(tier, victim, rounds, tmp_path, executable):
    chance = random.Random(f"{tier} {victim} {rounds}")
    name = NAMES[victim][tier] if victim == "far end" else NAMES.get(victim)
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    environment = {**script_environment(), "TMPDIR": str(scratch)}
    mounts = Path("/proc/self/mountinfo").read_text()
    ledger = Ledger(tmp_path)

    for _ in range(rounds):
        command = [sys.executable, "-m", "tests.faults.owner", tmp_path, tier]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, cwd=ROOT, env=environment, **pipes) as keeper:
            owner = int(keeper.stdout.readline())
            time.sleep(chance.uniform(0, 0.1))
            if chance.random() < 0.8:  # The other kills come during start-up.
                size = ledger.marks.stat().st_size
                wait_until(lambda size=size: ledger.marks.stat().st_size > size, 30)
                time.sleep(chance.uniform(0, 0.1))
            cgroups = kill_one(owner, name, chance)
            time.sleep(chance.uniform(0.05, 0.1))
            keeper.stdin.close()
            if victim != "owner":
                assert keeper.stdout.readline() == "recovered\n"
            assert keeper.stdout.readline() == "ended\n"
            assert keeper.wait(5) == 0
        assert [folder for folder in cgroups if folder.exists()] == []

    assert ledger.check(executable) > 0
    assert list(scratch.iterdir()) == []
    assert Path("/proc/self/mountinfo").read_text() == mounts

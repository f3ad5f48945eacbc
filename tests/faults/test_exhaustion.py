"""Without disk space or descriptors Stockade refuses, and with them it goes on."""

import contextlib
import os
import resource
from pathlib import Path

import pytest

import stockade
from tests.conformance.support import (
    descriptors_of,
    own_namespaces,
    own_supervisor,
    run_script,
    wait_until,
)
from tests.faults.ledger import Ledger

ROOT = Path(__file__).parents[2]


@pytest.mark.tiers("wasm", "process", reason="the log is the supervisor's on every tier")
def test_a_full_audit_disk_stops_all_tools_until_there_is_room(tier, tmp_path, executable):
    script = """
        import subprocess, sys
        from pathlib import Path
        root, folder, tier, executable = sys.argv[1:]
        sys.path.append(root)
        import stockade
        from tests.faults.ledger import Ledger

        disk = Path(folder, "disk")
        disk.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "none", disk], check=True)
        for pages in range(12):
            Path(disk, str(pages)).write_bytes(bytes(64 << 10))
        ledger = Ledger(folder, disk / "audit.jsonl")
        for pages in range(12):
            try:
                with stockade.Sandbox(ledger.policy, tools=[ledger.act], tier=tier) as box:
                    while True:
                        assert ledger.call_eight(box).value == 8
            except stockade.StockadeError as error:
                assert "No space left" in str(error), error
            print(ledger.check(executable))
            Path(disk, str(pages)).unlink()
    """
    arguments = ROOT, tmp_path, tier, executable
    counts = [*map(int, run_script(script, *arguments, prefix=own_namespaces("--mount")).split())]
    assert len(counts) == 12
    assert counts == sorted(set(counts))


@contextlib.contextmanager
def descriptors_left(pid, count):
    """What the process starts meanwhile inherits the limit."""
    taken = {int(name) for name in os.listdir(f"/proc/{pid}/fd")}
    free = [number for number in range(max(taken) + count + 2) if number not in taken]
    before = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (free[count], before[1]))
    try:
        yield
    finally:
        resource.prlimit(pid, resource.RLIMIT_NOFILE, before)


@pytest.mark.timeout(900)
@pytest.mark.tiers("wasm", "process", "docker", reason="each has its own way to show a mount")
def test_each_step_survives_running_out_of_descriptors(tier, tmp_path, executable):
    ledger = Ledger(tmp_path)
    (tmp_path / "data/inner").mkdir(parents=True)
    (tmp_path / "data/inner/file").write_text("there")

    def attempt(number):
        """With a policy of its own, so that nothing that is already open serves it."""
        policy = ledger.policy | {
            "mounts": [{"host": tmp_path / "data", "guest": "/data"}],
            "environment": {"variables": {"NUMBER": str(number)}},
        }
        with stockade.Sandbox(policy, tools=[ledger.act], tier=tier) as box:
            assert ledger.call_eight(box).value == 8
            result = box.run("open('/data/inner/file').read()")
            assert result.value == "there" or "Too many open files" in str(result), str(result)
            return result.ok

    assert attempt(-1)
    supervisor = own_supervisor()
    usual = descriptors_of(supervisor)
    for count in range(60):
        try:
            with descriptors_left(supervisor, count):
                if attempt(count):
                    break
        except stockade.StockadeError as error:
            assert "Too many open files" in str(error)
    assert 0 < count < 59
    assert attempt(-1)
    assert own_supervisor() == supervisor
    ledger.check(executable)
    wait_until(lambda: descriptors_of(supervisor) <= usual, 90)  # Once idle workers have retired.

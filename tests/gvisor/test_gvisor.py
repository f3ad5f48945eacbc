"""What is special to the gvisor tier, as root and as an ordinary user."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

import stockade
from tests.conformance.support import children, descendants, is_running, own_supervisor, wait_until

pytestmark = pytest.mark.tiers("gvisor", reason="it tests that tier")

SMALL = {"limits": {"cpus": 0.5, "memory": "256MiB", "processes": 50}}
COUNT_CHILDREN = """
import os
children = 0
while True:
    os.posix_spawnp("sleep", ["sleep", "60"], {})
    children += 1
"""


def policy_of(caller, **policy):
    return caller.policy(tiers=["gvisor"], **policy)


def test_the_guest_meets_gvisor_and_nothing_of_the_host(caller):
    canary = caller.write("canary.txt", "canary")
    code = f"""
        import os, socket
        (os.uname().release, os.getuid(), os.path.exists("{canary}"), "CANARY" in os.environ,
         [name for _, name in socket.if_nameindex()], os.access("/usr", os.W_OK))
    """
    release, *seen = caller.value(code, policy_of(caller))["value"]
    assert release != os.uname().release
    assert seen == [1000, False, False, ["lo"], False]


def test_a_virtualenv_in_a_scratch_folder_is_a_file_system_of_its_own(caller):
    """Otherwise the agent searches all of it for changes, in every run."""
    venv = caller.folder / "venv"
    subprocess.run([caller.python, "-m", "venv", "--without-pip", venv], check=True)
    (next(venv.glob("lib/*/site-packages")) / "own.py").touch()
    caller.python = str(venv / "bin/python")
    code = """
        import os, own
        folder = os.path.dirname(own.__file__)
        os.stat(folder).st_dev == os.stat("/tmp").st_dev, os.access(folder, os.W_OK)
    """
    assert list(caller.value(code, policy_of(caller))["value"]) == [False, False]


def test_a_mounts_files_are_its_owners_and_none_can_be_set_id(caller):
    caller.write("project/old.txt")
    mounts = [{"host": "project", "guest": "/project", "write": True}]
    policy = policy_of(caller, mounts=mounts)
    result = caller.run("cd /project; echo new >new.txt; chmod u+s new.txt", policy, "shell")
    assert "not permitted" in result["stderr"]
    status = (caller.folder / "project/new.txt").stat()
    assert (status.st_uid, status.st_mode & 0o7777) == (caller.user, 0o644)


def test_no_protected_name_in_a_mount_can_be_moved_aside(caller):
    caller.write("logs/keep.txt")
    mounts = [{"host": ".", "guest": "/project", "write": True}]
    policy = policy_of(caller, mounts=mounts, audit={"path": "logs/audit.jsonl"})
    before = policy.read_text()
    code = "cd /project; for name in policy.json logs logs/{audit.jsonl,keep.txt}; do "
    code += "mv $name $name.old && echo $name; done; echo x >policy.json"
    assert caller.run(code, policy, "shell")["stdout"] == "logs/keep.txt\n"
    assert policy.read_text() == before


def test_small_limits_leave_the_guest_all_that_they_name(tier):
    with stockade.Sandbox(SMALL, tier=tier) as box:
        assert box.run("len(b'x' * (240 << 20))").value == 240 << 20
        result = box.run(COUNT_CHILDREN)
        assert (result.status, result.error.type) == ("limit", "ProcessLimit")
        assert 50 <= box.run("children").value <= 66  # Idle runners' threads are on top.


def test_a_memory_bomb_ends_only_its_process(tier):
    with stockade.Sandbox(SMALL, tier=tier) as box:
        box.files.write("kept.txt", "kept")
        result = box.run("kept = [b'x' * (1 << 20) + bytes([n % 256]) for n in range(2000)]")
        assert (result.status, result.error.type) == ("limit", "MemoryError")
        assert box.files.read("kept.txt") == b"kept"


def test_when_gvisor_dies_the_run_says_so_and_nothing_is_left(tier):
    with stockade.Sandbox(tier="wasm"):
        before = children(own_supervisor())
    with stockade.Sandbox(tier=tier) as box:
        # An earlier test's pool may start a spare meanwhile.
        ((keeper, kernel),) = {
            (keeper, pid)
            for keeper in children(own_supervisor()) - before
            for runsc in children(keeper)
            for pid in children(runsc)
            if b"\0boot\0" in Path(f"/proc/{pid}/cmdline").read_bytes()
        }
        started = descendants(keeper)
        assert Path(f"/proc/{kernel}").stat().st_uid != 0
        result = box.run(
            "echo; sleep 60", "shell", on_output=lambda *_: os.kill(kernel, signal.SIGKILL)
        )
        assert (result.status, result.state_lost) == ("killed", True)
        wait_until(lambda: not any(map(is_running, started)))
        assert box.run("1 + 1").value == 2


def test_a_program_that_is_no_runsc_is_named(executable, tier):
    command = [executable, "run", "--tier", tier, "-c", "1"]
    environment = os.environ | {"STOCKADE_RUNSC": "/usr/bin/false"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 125
    assert "/usr/bin/false" in done.stderr
    assert "July 2024" in done.stderr


def test_links_are_listed_without_complaint(tier):
    result = stockade.run("ln -s x link; ls -l link /", "shell", tier=tier)
    assert (result.status, result.stderr) == ("ok", "")

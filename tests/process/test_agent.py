"""What the agent does when the guest, a runner or the agent itself goes wrong."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import stockade

pytestmark = pytest.mark.tiers("process", reason="is about the agent in its jail")

# It leaves a process behind that holds the channel, and then becomes the real agent.
FAULTY_AGENT = """#!/bin/bash
exec 9<&0
mkfifo /workspace/fault
{ read -r how </workspace/fault; printf "$how" >&9; } &
exec /.stockade/bin/real-agent 9<&-
"""
OWNER = """
import json, sys, stockade
policy = {"tiers": ["process"], "audit": {"path": "log"}}
with stockade.Sandbox(policy) as box, stockade.Sandbox(policy) as neighbour:
    neighbour.run("kept=1", "shell")
    results = [box.run('echo "$how" >fault; sleep 60', "shell", inputs={"how": sys.argv[1]})]
    results += [box.run("echo again", "shell"), neighbour.run("echo $kept", "shell")]
print(json.dumps([result.to_dict() for result in results]))
"""


@pytest.fixture
def make_box(tier):
    with contextlib.ExitStack() as boxes:
        yield lambda policy=None: boxes.enter_context(stockade.Sandbox(policy, tier=tier))


@pytest.fixture
def box(make_box):
    return make_box()


def assert_log_is_whole(executable, log):
    assert subprocess.run([executable, "audit", "verify", log], capture_output=True).returncode == 0
    events = [json.loads(line)["event"] for line in log.read_text().splitlines()]
    assert events.count("run.start") == events.count("run.end")
    assert events.count("kill") == 1


def parent_of(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])


def own_processes_named(name):
    """Those that descend from this test."""
    found = []
    for path in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            pid = int(path.name) if (path / "comm").read_text() == f"{name}\n" else 0
            while pid not in (0, os.getpid()):
                pid = parent_of(pid)
            if pid:
                found.append(int(path.name))
    return found


def test_a_killed_agent_ends_its_run_alone(make_box, executable, tmp_path):
    policy = {"audit": {"path": str(tmp_path / "log")}}
    box, neighbour = make_box(policy), make_box(policy)
    assert neighbour.run("kept=1", "shell").ok

    def kill_agent(_stream, _text):
        (shell,) = own_processes_named("doomed")
        os.kill(parent_of(shell), signal.SIGKILL)

    # It starts no child, which for a moment would have its name.
    code = "cp /bin/sh /tmp/doomed; exec /tmp/doomed -c 'echo begun; while :; do :; done'"
    result = box.run(code, "shell", on_output=kill_agent)
    assert (result.status, result.state_lost, result.stdout) == ("killed", True, "begun\n")
    assert "agent" in result.error.message
    assert box.run("echo again", "shell").stdout == "again\n"
    assert neighbour.run("echo $kept", "shell").stdout == "1\n"
    assert_log_is_whole(executable, tmp_path / "log")


@pytest.fixture(scope="module")
def faulty_executable(executable, tmp_path_factory):
    root = tmp_path_factory.mktemp("faulty")
    for part in ("bin", "lib/stockade"):
        shutil.copytree(executable.parents[1] / part, root / part)
    agent = root / "lib/stockade/guest/bin/stockade-agent"
    agent.rename(agent.with_name("real-agent"))
    agent.write_text(FAULTY_AGENT)
    agent.chmod(0o755)
    return root / "bin/stockade"


@pytest.mark.parametrize(
    ("garbage", "reason"),
    [("plain text", "over the limit"), (r"\0\0\0\0\77\2\0\0\0\0\0\0\0", "unexpected type")],
)
def test_an_agent_that_sends_garbage_is_killed_alone(faulty_executable, tmp_path, garbage, reason):
    variables = {
        "STOCKADE_EXECUTABLE": str(faulty_executable),
        "PYTHONPATH": str(Path(stockade.__file__).parents[1]),
    }
    printed = subprocess.check_output(
        [sys.executable, "-c", OWNER, garbage], cwd=tmp_path, env=os.environ | variables
    )
    broken, again, neighbour = json.loads(printed)
    assert (broken["status"], broken["state_lost"]) == ("killed", True)
    assert "broke the protocol" in broken["error"]["message"]
    assert reason in broken["error"]["message"]
    assert (again["stdout"], neighbour["stdout"]) == ("again\n", "1\n")
    assert_log_is_whole(faulty_executable, tmp_path / "log")


def test_it_runs_only_as_a_first_process(executable):
    agent = executable.parents[1] / "lib/stockade/guest/bin/stockade-agent"
    done = subprocess.run([agent], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 1
    assert "first process" in done.stderr


def test_killing_everything_costs_only_the_runners(box):
    assert box.run("kept = 1").ok
    code = "echo 1 >file; kill -TERM 1; kill -STOP 1; kill -KILL 1; kill -9 -1; kill -9 $$"
    result = box.run(code, "shell")
    assert (result.status, result.exit_code, result.state_lost) == ("error", 137, True)
    assert "SIGKILL" in result.error.message
    result = box.run("open('file').read(), 'kept' in globals()")
    assert (result.value, result.state_lost) == (("1\n", False), True)
    assert not box.run("1").state_lost


def test_the_guest_cannot_read_the_agent(box):
    for name in ("environ", "maps", "fd/"):
        reader = "ls" if name.endswith("/") else "cat"
        assert box.run(f"{reader} /proc/$$/{name}", "shell").ok
        assert "Permission denied" in box.run(f"{reader} /proc/1/{name}", "shell").stderr


def test_the_owner_opens_only_regular_files(box):
    code = "mkfifo pipe; ln -s /proc/self/status own; echo 1 >file; ln -s file link"
    assert box.run(code, "shell").ok
    assert box.files.read("link") == b"1\n"
    for name in ("pipe", "own"):
        with pytest.raises(PermissionError):
            box.files.read(name)


def test_a_crashed_interpreter_is_named_and_replaced(box):
    result = box.run("import os; print('last'); os.kill(os.getpid(), 11)")
    assert (result.status, result.stdout, result.state_lost) == ("error", "last\n", True)
    assert "SIGSEGV" in result.error.message
    assert box.run("import os; os._exit(3)").exit_code == 3
    assert box.run("1 + 1").value == 2


def test_a_runner_that_sends_garbage_is_replaced(box):
    result = box.run("echo stray >&243; printf '\\0' >&243; sleep 60", "shell")
    assert (result.status, result.error.type, result.state_lost) == ("error", "GuestError", True)
    assert box.run("echo again", "shell").stdout == "again\n"


def test_a_runner_that_cannot_be_interrupted_is_killed_without_earlier_jobs(box):
    assert box.run("sleep 60 & echo $! >job", "shell").ok
    result = box.run("trap '' RTMAX; while :; do :; done", "shell", timeout=0.2)
    assert (result.status, result.state_lost) == ("timeout", True)
    assert box.run("kill -0 $(<job)", "shell").ok


def test_orphans_are_reaped(box):
    code = "for i in {1..300}; do (true &); done; set -- /proc/[0-9]*; (($# < 50))"
    assert box.run(code, "shell").ok


def test_a_job_that_prints_between_runs_never_waits(box):
    job = "mkfifo go done; { read -r <go; seq 500000; echo >done; } &"
    assert box.run(job, "shell").ok
    assert box.start("echo >go; cat done").wait(20) == 0
    printed = box.run(":", "shell").stdout
    assert printed.endswith("\n500000\n")
    assert len(printed) <= 2**17


def test_endless_output_does_not_pile_up_in_the_agent(box):
    result = box.run("head -c 300M /dev/zero; grep VmHWM /proc/1/status >&2", "shell")
    assert result.dropped_bytes > 290 * 2**20
    assert int(result.stderr.split()[1]) < 16 * 1024


def test_a_cancellation_that_overtakes_its_run_is_obeyed(box):
    assert box.run("kept=1", "shell").ok
    begun = threading.Thread(target=cancel_once_started, args=[box])
    begun.start()
    result = box.run("sleep 60", "shell", stdin=bytes(50_000_000))
    begun.join()
    assert (result.status, result.state_lost) == ("cancelled", False)
    assert box.run("echo $kept", "shell").stdout == "1\n"


def cancel_once_started(box):
    while [event["event"] for event in box.events()].count("run.start") < 2:
        pass
    box.cancel()


def test_a_command_too_long_for_an_argument_starts(box):
    assert b"".join(box.start(f": {'x' * 500_000}; echo ran")) == b"ran\n"


def test_without_proc_a_timeout_still_ends_the_runs_processes(caller):
    """The kernel gives no new /proc where a part of the host's is covered, as in a container."""
    code = (
        "import os, stockade\n"
        "with stockade.Sandbox(tier='process') as box:\n"
        "    box.run('kept=1; sleep 60 & old=$!', 'shell')\n"
        "    box.run('setsid sleep 60 & new=$!; x=$(sleep 60 &)', 'shell', timeout=0.3)\n"
        "    check = 'while kill -0 $new; do :; done; kill -0 $old && echo $kept /proc/*'\n"
        "    print(box.run(check, 'shell', timeout=5).stdout)"
    )
    shutil.copytree(Path(stockade.__file__).parent, caller.folder / "stockade")
    options = caller.options()
    options["env"]["STOCKADE_EXECUTABLE"] = str(caller.executable)
    prefix = caller.unshared("mount --bind /dev/null /proc/uptime")
    printed = subprocess.check_output([*prefix, caller.python, "-c", code], **options)
    assert printed.split() == ["1", "/proc/*"]

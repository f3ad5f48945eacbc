"""What the monitor sees as root, and what it sees without."""

import os
import re

import pytest

from tests.conformance.support import run_script

pytestmark = pytest.mark.tiers("process", reason="the caller's rights decide what it can count")

WORK = """
import socket, subprocess
for n in range(40): open(f"f{n}", "w").close()
for _ in range(7): socket.socket().connect_ex(("127.0.0.1", 1))
subprocess.run(["/bin/true"])
"""


def test_each_figure_says_how_good_it_is(caller):
    figures = caller.run(WORK)["usage"]["figures"]
    assert figures["files_opened"]["value"] >= 40
    assert figures["connects"]["value"] == 7
    seen = [figures["files_opened"][key] for key in ("source", "complete", "trusted")]
    assert seen == (["perf", True, True] if caller.user == 0 else ["seccomp", False, False])
    assert ("syscalls" in figures) == (caller.user == 0)


@pytest.mark.parametrize("stated", [{"max_syscall_rate": "900000/s"}, {"baseline": "report"}])
def test_what_needs_every_call_counted_is_refused_without_root(caller, stated):
    result = caller.run("1", caller.policy(monitor=stated))
    if caller.user == 0:
        assert result["value"] == 1
    else:
        assert result["error"]["code"] == "tier_unavailable"
        assert "Run as the host's root" in result["error"]["message"]


def test_a_fork_storm_is_killed(caller):
    result = caller.run("import os\nwhile True: os.wait() if os.fork() else os._exit(0)")
    assert result["status"] == "killed"
    assert "monitor.process_storm" in result["error"]["message"]


def test_connections_are_a_storm_only_if_they_fail(caller):
    loop = """
        import socket, time
        server = socket.create_server(("127.0.0.1", 8123))
        end = time.time() + {seconds}
        while time.time() < end:
            with socket.socket() as client:
                if client.connect_ex(("127.0.0.1", {port})) == 0:
                    with server.accept()[0] as served: client.send(b"x"); served.recv(1)
                    time.sleep(0.0002)
    """
    assert caller.run(loop.format(port=8123, seconds=4))["status"] == "ok"
    refused = caller.run(loop.format(port=1, seconds=20))
    assert re.search(r"monitor\.(connect|failure)_storm", refused["error"]["message"])


def test_a_thread_for_each_task_is_no_storm(caller):
    code = """
        import threading, time
        end = time.time() + 3
        while time.time() < end:
            thread = threading.Thread(); thread.start(); thread.join()
        "done"
    """
    assert caller.value(code) == "done"


def test_programs_with_many_threads_in_turn_are_no_storm(caller):
    program = "import threading\nfor _ in range(5000): t = threading.Thread(); t.start(); t.join()"
    code = f"""
        import subprocess, sys, time
        end = time.time() + 5
        while time.time() < end: subprocess.run([sys.executable, "-c", {program!r}])
        "done"
    """
    assert caller.value(code) == "done"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root has perf's counters")
def test_every_interpreter_is_counted_when_all_share_one_processor():
    """There the kernel likes to swap the counters of a process with those of its new child."""
    script = """
        import stockade
        for _ in range(5):
            with stockade.Sandbox(tier="process") as box:
                for _ in range(5):
                    print(box.run("for n in {1..500}; do [ -e x ]; done", "shell").usage.syscalls)
                    box.run("exec true", "shell")
    """
    one = str(min(os.sched_getaffinity(0)))
    counts = run_script(script, prefix=["taskset", "-c", one]).split()
    assert [int(count) >= 500 for count in counts] == [True] * 25

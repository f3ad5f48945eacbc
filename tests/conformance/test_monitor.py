"""Each sandbox is measured, and a runaway is stopped."""

import functools
import os
import re

import pytest
from support import read_log, run_script, wait_until

import stockade


def pay(amount: int):
    return amount


def forever(step):
    return f"import os, socket\nwhile True:\n    try: {step}\n    except OSError: pass"


FAILING = forever("os.stat('/tmp/absent')")
FORKING = forever("os.wait() if os.fork() else os._exit(0)")
DENIED = forever("pay(9)")
PAY_LITTLE = {"tools": {"pay": {"arguments": {"amount": "<9"}}}}
linux = pytest.mark.tiers("linux", reason="it needs processes or sockets")


@functools.cache
def counts_calls(tier):
    return "syscalls" in stockade.run("1", tier=tier).usage.figures


@pytest.fixture
def counted(tier):
    """Root, WASM, gVisor and a VM's own kernel can all count system calls."""
    if os.geteuid() != 0 and tier in ("process", "docker") and not counts_calls(tier):
        pytest.skip("only root can count every system call on this tier")


def of(events, name):
    return [event for event in events if event["event"] == name]


def own_policy(**monitor):
    """Unlike any other, so that nothing has been learned of it."""
    return {"monitor": monitor, "environment": {"variables": {"MARK": os.urandom(8).hex()}}}


def test_figures_reach_the_result_the_owner_and_the_log(make_box, tier, tmp_path):
    events = []
    policy = {**PAY_LITTLE, "audit": {"path": tmp_path / "log"}, "monitor": {"interval": "200ms"}}
    box = make_box(policy, tools=[pay], on_event=events.append)
    result = box.run(
        "import time\nkept = b'x' * 30_000_000\npay(1); pay(2)\n"
        "try: pay(9)\nexcept PermissionError: pass\n"
        "for n in range(50): open(f'f{n}', 'w').close()\n"
        "while time.process_time() < 0.3: pass\n"
        "end = time.time() + 1\nwhile time.time() < end: sum(range(9999))"
    )
    assert result.ok, str(result)
    figures = result.usage.figures
    assert (figures["tool_calls"].value, figures["denials"].value) == (2, 1)
    assert figures["tool_calls"] == stockade.Figure(
        value=2, source="supervisor", complete=True, trusted=True
    )
    assert figures["files_opened"].value >= 50
    assert figures["memory_bytes"].value >= 30_000_000
    assert figures["age_ms"].value >= 1000
    assert figures["cpu_ms"].value >= 100
    assert figures["processes"].value == (0 if tier == "wasm" else 1)

    box.close()  # One more sample may follow a run.
    assert read_log(tmp_path / "log") == events
    assert of(events, "run.end")[0]["usage"] == result.to_dict()["usage"]
    ages = [sample["figures"]["age_ms"]["value"] for sample in of(events, "sample")]
    assert len(ages) >= 2
    assert ages == sorted(ages)


def test_system_calls_are_counted_by_kind(box, tier, counted):
    box.run(
        "import json, os\ndef attempt(*given):\n    try: os.open(*given)\n    except OSError: pass"
    )
    before = box.run("pass").usage
    library = "os.path.dirname(json.__file__)"
    used = box.run(
        f"for _ in range(700): os.stat('/tmp')\nplace = {library} + '/new'\n"
        "for _ in range(300): attempt('/tmp/absent', os.O_RDONLY)\n"
        "for _ in range(100): attempt(place, os.O_WRONLY | os.O_CREAT)\n"
        "import time; time.sleep(0.1)"
    ).usage
    for name, least in {"lookups": 700, "failed_calls": 400, "files_refused": 100}.items():
        assert least <= used.figures[name].value <= least + before.figures[name].value + 30, name
    assert used.syscalls == used.figures["syscalls"].value >= 1100
    source = {"wasm": "wasm", "gvisor": "gvisor"}.get(tier, "perf")
    assert (used.figures["syscalls"].source, used.figures["syscalls"].complete) == (source, True)
    assert used.figures["syscalls"].trusted == (tier not in ("gvisor", "microvm"))


@linux
def test_processes_and_connects_are_counted_and_threads_are_not(box):
    box.run("import socket, subprocess, threading, time")
    figures = box.run(
        "for _ in range(10): subprocess.run(['/bin/true'])\n"
        "for _ in range(7): socket.socket().connect_ex(('127.0.0.1', 1))\n"
        "time.sleep(0.3)\n"
        "for _ in range(50): thread = threading.Thread(); thread.start(); thread.join()\n"
        "time.sleep(0.1)"
    ).usage.figures
    assert (figures["execs"].value, figures["connects"].value) == (10, 7)
    started = figures["processes_started"]
    assert started.value in ([9, 10] if started.source == "procfs" else [10])  # That one samples.


def test_a_storm_of_denied_calls_is_killed(make_box, guest):
    events = []
    box = make_box(PAY_LITTLE, tools=[pay], on_event=events.append)
    guest.value(box, "kept = 7", "var kept = 7")
    result = guest.run(box, DENIED, "for (;;) await pay({amount: 9}).catch(() => {})")
    assert (result.status, result.exit_code) == ("killed", 137), str(result)[-300:]
    ((anomaly,), (kill,)) = of(events, "anomaly"), of(events, "kill")
    assert anomaly["rule"] == kill["rule"] == "monitor.denial_storm"
    assert anomaly["rule"] in result.error.message
    assert f" {anomaly['measured']} " in result.error.message
    assert result.state_lost or guest.value(box, "kept") == 7


def test_denials_among_allowed_calls_are_no_storm(make_box):
    code = (
        "import time\nend = time.time() + 3\nwhile time.time() < end:\n"
        "    for amount in range(5, 15):\n        try: pay(amount)\n        except OSError: pass"
    )
    result = make_box(PAY_LITTLE, tools=[pay]).run(code)
    assert result.ok, str(result)[-300:]
    assert result.denials


@linux
def test_date_arithmetic_is_no_storm(box, counted):
    code = "import time\nfor n in range(20_000): time.mktime((2024, 1, 2, 3, 4, n, 0, 0, -1))"
    figures = box.run(code).usage.figures
    assert figures["failed_calls"].value + figures["lookups"].value < 5000


def test_a_storm_of_failing_calls_is_killed(box, counted):
    result = box.run(FAILING)
    assert result.status == "killed"
    assert "monitor.failure_storm" in result.error.message


@linux
@pytest.mark.parametrize(
    ("code", "rule"),
    [
        pytest.param(
            FORKING,
            "process",
            marks=pytest.mark.tiers(
                "process", "docker", "microvm", reason="gVisor forks more slowly than the rule asks"
            ),
        ),
        (forever("socket.socket().connect(('127.0.0.1', 1))"), "(connect|failure)"),
    ],
    ids=["forks", "connects"],
)
def test_a_storm_of_forks_or_connects_is_killed(box, code, rule):
    """A refused connect is a failed call too, and either rule may be met first."""
    result = box.run(code)
    assert result.status == "killed"
    assert re.search(rf"monitor\.{rule}_storm", result.error.message)


@linux
def test_a_storm_between_runs_is_killed_and_the_files_stay(make_box):
    events = []
    box = make_box(on_event=events.append)
    box.files.write("storm.py", forever("socket.socket().connect(('127.0.0.1', 1))"))
    assert box.start("exec python3 storm.py").wait(60) == 137
    wait_until(lambda: of(events, "kill"))
    assert of(events, "kill")[0]["run"] is None
    assert box.run("ls", "shell").stdout == "storm.py\n"


def test_with_report_a_storm_is_recorded_once_and_goes_on(make_box):
    events = []
    policy = {**PAY_LITTLE, "monitor": {"action": "report"}}
    box = make_box(policy, tools=[pay], on_event=events.append)
    box.run("1")
    assert box.run(DENIED, timeout=4).status == "timeout"
    assert [event["action"] for event in of(events, "anomaly")] == ["report"]


def test_a_stated_ceiling_kills_even_useful_work(make_box, counted):
    box = make_box({"monitor": {"max_syscall_rate": "1000/s"}})
    opening = "import os, time\nfile = os.open('f', os.O_WRONLY | os.O_CREAT)\n"
    slow = box.run(opening + "for _ in range(125): os.pwrite(file, b'x', 0); time.sleep(0.02)")
    assert slow.ok, str(slow)
    fast = box.run(opening + "while True: os.pwrite(file, b'x', 0)")
    assert fast.status == "killed"
    assert "monitor.max_syscall_rate" in fast.error.message
    assert "1000/s" in fast.error.message


WRITES = "import os\nfile = os.open('f', os.O_WRONLY | os.O_CREAT)\nfor _ in range({}): {}"
FEW, MANY, ENDLESS = (WRITES.format(n, "os.pwrite(file, b'x', 0)") for n in (9, 120_000, 10**9))


def test_far_more_calls_than_usual_are_reported(make_box, counted):
    events = []
    box = make_box(own_policy(), on_event=events.append)
    assert all(box.run(code).ok for code in [MANY, *[FEW] * 5])
    assert of(events, "anomaly") == []
    assert box.run(MANY).ok
    (anomaly,) = of(events, "anomaly")
    assert (anomaly["rule"], anomaly["action"], anomaly["run"]) == ("monitor.baseline", "report", 7)
    assert anomaly["usual"] < 1000 < 100_000 < anomaly["measured"]


@pytest.mark.local("it is about the supervisor that the SDK starts")
def test_a_stated_baseline_kills_and_outlives_its_supervisor(make_box, tier, counted):
    policy = own_policy(baseline="kill")
    run_script(
        f"import stockade\nwith stockade.Sandbox({policy}, tier={tier!r}) as box:\n"
        f"    assert all(box.run({FEW!r}).ok for _ in range(5))"
    )
    result = make_box(policy).run(ENDLESS)
    assert result.status == "killed"
    assert "monitor.baseline; a run usually makes" in result.error.message


@linux
def test_without_tracing_no_single_call_is_seen(make_box):
    figures = make_box({"monitor": {"trace": False}}).run("open('f', 'w').close()").usage.figures
    assert not {"syscalls", "files_opened"} & {*figures}
    assert {"cpu_ms", "processes", "denials"} <= {*figures}

"""What a sandbox does is on record."""

import hashlib
import os
import subprocess
import threading

import pytest
from support import read_log, run_script, start_script, wait_until, warm_up

import stockade


def pay(amount: int):
    return amount


@pytest.fixture
def log(tmp_path):
    return tmp_path / "audit.jsonl"


def verify(executable, log):
    return subprocess.run([executable, "audit", "verify", log], capture_output=True, text=True)


def test_every_step_is_recorded_in_order(make_box, guest, log):
    rule = {"arguments": {"amount": "<9"}, "approval": {"amount": ">5"}}
    streamed = []
    box = make_box(
        {"tools": {"pay": rule}, "audit": {"path": log}, "monitor": {"interval": "1h"}},
        tools=[pay],
        approve=lambda call: True,
        on_event=streamed.append,
    )
    code = "await pay(1); await pay(6); await pay(9)"
    guest.run(box, code)
    guest.value(box, "open('out', 'w').close()", "fs.writeFileSync('out', '')")
    guest.run(box, guest.busy_loop, timeout=0.1)
    assert box.events() == streamed
    box.close()

    records = read_log(log)
    assert records == streamed
    assert [record["event"] for record in records] == [
        "sandbox.open",
        *(
            "run.start",
            "tool.call",
            "tool.result",
            "approval",
            "approval",
            "tool.call",
            "tool.result",
        ),
        *("denied", "run.end"),
        *("run.start", "file", "run.end"),
        *("run.start", "kill", "run.end"),
        "sandbox.close",
    ]
    assert records[1]["code"] == code
    assert (records[2]["tool"], records[2]["arguments"]) == ("pay", {"amount": 1})
    assert records[11]["path"] == "/workspace/out"
    statuses = [record["status"] for record in records if record["event"] == "run.end"]
    assert statuses == ["denied", "ok", "timeout"]


def test_records_are_chained(make_box, log, executable):
    with make_box({"audit": {"path": log}}, tools=[pay]) as box:
        box.run("pay(1)")
    hashes = [hashlib.sha256(line).hexdigest() for line in log.read_bytes().splitlines()]
    records = read_log(log)
    assert [record["prev"] for record in records[1:]] == hashes[:-1]
    assert all({"version", "seq", "time", "sandbox", "event"} <= set(each) for each in records)
    assert hashes[-1] in verify(executable, log).stdout
    log.write_text(log.read_text().replace("pay(1)", "pay(2)"))
    assert verify(executable, log).returncode == 1


def test_the_intent_is_on_record_before_the_tool_acts(make_box, log):
    def last_event():
        return read_log(log)[-1]["event"]

    box = make_box({"audit": {"path": log}}, tools=[last_event])
    assert box.run("last_event()").value == "tool.call"


def test_a_result_that_comes_after_its_run_is_recorded(make_box, slowdown):
    release, streamed = threading.Event(), []

    def stuck():
        return release.wait(10)

    box = make_box(tools=[stuck], on_event=streamed.append)
    warm_up(box)
    assert box.run("stuck()", timeout=0.5 * slowdown).status == "timeout"
    release.set()
    wait_until(lambda: streamed[-1]["event"] == "tool.result")
    outcomes = [record["outcome"] for record in streamed if record["event"] == "tool.result"]
    assert outcomes == ["unknown", "ok"]


def test_several_processes_share_one_log(tier, log, executable):
    script = """
        import stockade, sys
        tier, quickest, log = sys.argv[1:]
        for _ in range(25):
            stockade.run("true", quickest, tier=tier, policy={"audit": {"path": log}})
    """
    quickest = "js" if tier == "wasm" else "shell"
    owners = [start_script(script, tier, quickest, log) for _ in range(3)]
    for owner in owners:
        with owner:
            assert owner.wait() == 0
    assert len(read_log(log)) == 3 * 25 * 4
    assert verify(executable, log).returncode == 0


def test_the_log_is_usable_after_a_crash_in_mid_line(tier, log, executable):
    policy = {"audit": {"path": log}}
    stockade.run("1", policy=policy, tier=tier)
    os.truncate(log, log.stat().st_size - 20)
    assert stockade.run("'after the crash'", policy=policy, tier=tier).ok
    assert "after the crash" in log.read_text()
    assert verify(executable, log).returncode == 0


@pytest.mark.local("the server would not start")
def test_nothing_runs_if_the_log_cannot_be_opened(make_box, tmp_path):
    with pytest.raises(stockade.StockadeError, match=tmp_path.name):
        make_box({"audit": {"path": tmp_path}})


@pytest.mark.local("it is about the supervisor that the SDK starts")
def test_no_tool_acts_once_the_log_cannot_be_written(tier, log):
    script = """
        import os, resource, stockade, sys
        tier, log = sys.argv[1:]
        calls = []
        def act():
            calls.append(1)
            if len(calls) == 3:
                resource.prlimit(supervisor, resource.RLIMIT_FSIZE, (os.path.getsize(log),) * 2)
        spawn = os.posix_spawn
        def remember(*arguments, **options):
            global supervisor
            supervisor = spawn(*arguments, **options)
            return supervisor
        os.posix_spawn = remember
        box = stockade.Sandbox({"audit": {"path": log}}, tools=[act], tier=tier)
        try: box.run("for (let i = 0; i < 9; i++) try { await act() } catch {}", "js")
        except stockade.StockadeError as error: print(len(calls), error)
    """
    count, message = run_script(script, tier, log).split(maxsplit=1)
    assert count == "3"
    assert "audit" in message


def test_a_run_that_outpaces_on_event_is_cancelled(make_box, monkeypatch, log):
    monkeypatch.setattr("stockade._events.MAX_BACKLOG", 100_000)
    seen = []

    def slowly(record):
        seen.append(record["event"])
        if record["event"] == "denied":
            wait_until(lambda: '"run.end"' in log.read_text(), seconds=60)

    policy = {"tools": {}, "audit": {"path": log}}
    box = make_box(policy, tools=[stockade.Tool(lambda: 1, name="one")], on_event=slowly)
    result = box.run("while True:\n  try: one()\n  except Denied: pass")
    assert result.status == "cancelled"
    assert seen.count("denied") == len(result.denials)

"""Nothing outlives its owner, and no sandbox harms another."""

import contextlib
import gc
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import (
    cgroups_of,
    children,
    descendants,
    descriptors_of,
    is_running,
    memory_of,
    own_supervisor,
    read_log,
    start_script,
    wait_until,
)

import stockade

BUSY_OWNER = """
    import stockade, sys
    box = stockade.Sandbox(tier=sys.argv[1])
    box.run("console.log(1); for (;;) {}", "js", on_output=lambda *_: print(flush=True))
"""


def assert_all_end(pids):
    wait_until(lambda: not any(map(is_running, pids)), seconds=5)


def test_killing_the_owner_ends_its_processes(tier):
    with start_script(BUSY_OWNER, tier) as owner:
        owner.stdout.readline()
        started = descendants(owner.pid)
        owner.kill()
    assert len(started) >= 2
    assert_all_end(started)


@pytest.mark.tiers("linux", reason="WASM has no processes")
@pytest.mark.parametrize("ending", ["box.close()", "box.reset()", "os.kill(os.getpid(), 9)"])
def test_daemons_and_cgroups_end_with_their_sandbox(tier, ending):
    script = f"""
        import os, stockade, sys
        box = stockade.Sandbox(tier=sys.argv[1])
        box.start("trap '' TERM HUP; (setsid sleep 600 &); echo; exec sleep 600").read()
        print(flush=True); input()
        {ending}
        sys.stdin.read()
    """
    mounts = Path("/proc/self/mountinfo").read_text()
    with start_script(script, tier) as owner:
        owner.stdout.readline()

        def sleepers():
            names = {pid: Path(f"/proc/{pid}/comm").read_text() for pid in descendants(owner.pid)}
            return [pid for pid, name in names.items() if name == "sleep\n"]

        if tier == "process":
            wait_until(lambda: len(sleepers()) == 2)
            daemons = sleepers()
        else:  # The host sees only the runtime.
            (supervisor,) = children(owner.pid)
            daemons = descendants(supervisor)
        cgroups = [folder for pid in daemons for folder in cgroups_of(pid)]
        print(file=owner.stdin, flush=True)
        assert_all_end(daemons)
        wait_until(lambda: not any(map(Path.exists, cgroups)))
    assert Path("/proc/self/mountinfo").read_text() == mounts


@pytest.mark.parametrize("delay", [0, 0.002, 0.01, 0.03])
@pytest.mark.parametrize("victim", ["owner", "supervisor"])
def test_a_kill_during_start_up_leaves_nothing(tier, victim, delay):
    # The keeper adopts whatever is orphaned (PR_SET_CHILD_SUBREAPER), so nothing escapes notice.
    keeper = """
        import ctypes, os, signal, stockade, sys, time
        tier, victim, delay = sys.argv[1:]
        assert ctypes.CDLL(None).prctl(36, 1, 0, 0, 0) == 0
        if os.fork() == 0:
            spawn = os.posix_spawn
            def spawn_and_kill_soon(*arguments, **options):
                import threading
                os.posix_spawn = spawn
                pid = spawn(*arguments, **options)
                target = os.getpid() if victim == "owner" else pid
                threading.Timer(float(delay), os.kill, (target, signal.SIGKILL)).start()
                return pid
            os.posix_spawn = spawn_and_kill_soon
            try: stockade.run("for (;;) {}", "js", tier=tier, timeout=0.5)
            finally: os._exit(0)
        os.wait()
        print(flush=True)
        try:
            while True: os.wait()
        except ChildProcessError: pass
    """
    with start_script(keeper, tier, victim, delay) as process:
        assert process.stdout.readline() == "\n"
        assert process.wait(5) == 0


@pytest.mark.local("it is about the supervisor that the SDK starts")
def test_a_forked_child_does_not_keep_a_dead_owners_sandboxes_alive(tier):
    script = """
        import os, stockade, sys
        box = stockade.Sandbox(tier=sys.argv[1])
        if child := os.fork(): print(child, flush=True)
        sys.stdin.read()
    """
    with start_script(script, tier) as owner:
        child = int(owner.stdout.readline())
        started = descendants(owner.pid) - {child}
        owner.kill()
        assert_all_end(started)
        assert is_running(child)


@pytest.mark.local("it is about the supervisor that the SDK starts")
def test_killing_the_supervisor_ends_its_workers_and_a_new_one_takes_over(make_box, guest):
    box = make_box()
    supervisor = own_supervisor()
    workers = descendants(supervisor)
    assert workers
    with pytest.raises(stockade.StockadeError, match="supervisor"):
        guest.run(
            box,
            "print(end='x')\nwhile True: pass",
            "process.stdout.write('x'); for (;;) {}",
            on_output=lambda *_: os.kill(supervisor, signal.SIGKILL),
        )
    assert_all_end(workers)
    with pytest.raises(stockade.StockadeError, match="supervisor"):
        box.files.list()
    assert guest.value(make_box(), "1 + 1") == 2


def agent_of(box):
    seconds = str(time.time_ns())
    box.start(["sleep", seconds])
    command = f"sleep\0{seconds}\0"
    for pid in descendants(own_supervisor()):
        with contextlib.suppress(OSError):  # Other sandboxes' processes may be ending.
            if any(
                Path(f"/proc/{child}/cmdline").read_text() == command for child in children(pid)
            ):
                return pid
    raise AssertionError("the process that was started has no parent")


def box_with_its_own_worker(make_box, tier):
    """The worker's part is played by the agent or, where it is out of sight, by its keeper."""
    stranger = make_box()
    if tier == "process":
        box = make_box()
        return box, agent_of(box), stranger
    before = children(own_supervisor())
    policy = {"environment": {"variables": {"UNIQUE": str(time.time_ns())}}}
    box = make_box(policy)
    (worker,) = children(own_supervisor()) - before
    return box, worker, stranger


def test_a_worker_killed_while_idle_is_replaced(make_box, tier, guest):
    box, worker, stranger = box_with_its_own_worker(make_box, tier)
    for each in (box, stranger):
        guest.value(each, "x = 1")
    box.files.write("gone.txt", "x")
    # An agent's channel stays open until its keeper has cleared up.
    (holder,) = (pid for pid in children(own_supervisor()) if worker in {pid, *descendants(pid)})
    os.kill(worker, signal.SIGKILL)
    wait_until(lambda: not os.path.exists(f"/proc/{holder}"))
    result = guest.run(box, "1 + 1")
    assert (result.value, result.state_lost) == (2, True)
    assert not guest.run(box, "1").state_lost
    assert not guest.run(box, "x").ok
    assert box.files.list() == []
    assert guest.value(stranger, "x") == 1


def test_a_worker_killed_in_a_run_is_reported_and_replaced(make_box, tier, guest):
    box, worker, _ = box_with_its_own_worker(make_box, tier)
    result = guest.run(
        box,
        "print(end='x')\nwhile True: pass",
        "process.stdout.write('x'); for (;;) {}",
        on_output=lambda *_: os.kill(worker, signal.SIGKILL),
    )
    assert (result.status, result.state_lost, result.stdout) == ("killed", True, "x")
    assert ("worker" if tier == "wasm" else "agent") in result.error.message
    assert guest.value(box, "1 + 1") == 2


def test_ending_the_thread_that_made_a_sandbox_leaves_it_alive(tier):
    script = """
        import stockade, sys, threading, time
        boxes = []
        thread = threading.Thread(target=lambda: boxes.append(stockade.Sandbox(tier=sys.argv[1])))
        thread.start(); thread.join(); time.sleep(0.3)
        result = boxes[0].run("1 + 1")
        print(result.value, result.state_lost)
    """
    with start_script(script, tier) as owner:
        assert owner.stdout.read() == "2 False\n"


@pytest.mark.parametrize("in_cycle", [False, True])
def test_a_dropped_sandbox_is_closed(tier, tmp_path, in_cycle):
    log = tmp_path / "audit.jsonl"

    def use_and_drop():
        holder = []
        tool = stockade.Tool(lambda: len(holder), name="tool")
        box = stockade.Sandbox({"audit": {"path": log}}, tier=tier, tools=[tool], on_event=len)
        assert box.run("tool()").value == 0
        if in_cycle:
            holder.append(box)

    use_and_drop()
    wait_until(lambda: gc.collect() >= 0 and read_log(log)[-1]["event"] == "sandbox.close")


@pytest.mark.parametrize(
    "cycles",
    [
        pytest.param(50, marks=pytest.mark.tiers("linux", reason="each starts an interpreter")),
        pytest.param(500, marks=pytest.mark.tiers("wasm", reason="Linux has the case above")),
        pytest.param(
            10_000,
            marks=[pytest.mark.slow, pytest.mark.tiers("wasm", "process", reason="it takes hours")],
        ),
    ],
)
@pytest.mark.timeout(3000)
def test_many_cycles_leave_descriptors_and_memory_level(tier, guest, cycles):
    def one():
        return 1

    tools = [stockade.Tool(one)]

    def measure_after(count):
        for _ in range(count):
            assert stockade.run("await one()", guest.language, tools=tools, tier=tier).value == 1
        gc.collect()
        pids = [os.getpid(), own_supervisor()]
        if tier == "wasm":
            pids += descendants(own_supervisor())
        else:  # Every jail has to go, also the spares.
            wait_until(lambda: descendants(own_supervisor()) <= others, seconds=30)
        try:
            return sum(map(descriptors_of, pids)), sum(map(memory_of, pids))
        except (FileNotFoundError, ProcessLookupError, IndexError):
            return measure_after(0)  # An earlier test's idle worker has just been retired.

    stockade.run("1", tier="wasm")  # Now there is a supervisor to look at.
    others = descendants(own_supervisor())
    descriptors, memory = measure_after(min(cycles // 2, 200))
    threads = threading.active_count()
    _, memory_after = measure_after(cycles)
    # The supervisor lets go of a process a moment after it has ended.
    wait_until(lambda: measure_after(0)[0] <= descriptors)
    assert memory_after - memory < 16 << 20
    assert threading.active_count() <= threads + 2


def test_a_memory_bomb_harms_neither_the_host_nor_a_neighbour(make_box, guest):
    policy = {"limits": {"memory": "64MiB"}}
    box, neighbour = make_box(policy), make_box(policy)
    guest.value(neighbour, "x = 1")
    # First see the limit hold against one bounded allocation.
    assert guest.run(box, "b'x' * 2**27", "new Uint8Array(2 ** 27)").status == "limit"
    bomb = (
        "a = []\nwhile True: a.append([0] * 1000)",
        "a = []; for (;;) a.push(Array(1000).fill(0))",
    )
    with ThreadPoolExecutor(1) as pool:
        exploding = pool.submit(guest.run, box, *bomb)
        while not exploding.done():
            assert guest.value(neighbour, "x") == 1
            time.sleep(0.01)
    assert exploding.result().status == "limit"
    assert guest.value(neighbour, "x") == 1
    assert guest.value(box, "a = 0\n1 + 1") == 2


def test_deep_recursion_raises_the_languages_own_error(box, guest):
    result = guest.run(box, "x = 1\ndef f(): f()\nf()", "x = 1; function f() { f(); }\nf()")
    assert (result.status, result.state_lost) == ("error", False)
    assert result.error.type == guest.pick("RecursionError", "RangeError")
    assert guest.value(box, "x") == 1


class UnprintableError(Exception):
    def __str__(self):
        raise RuntimeError


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("kind", [ValueError, SystemExit, KeyboardInterrupt, UnprintableError])
def test_a_throwing_tool_harms_nobody(make_box, guest, kind, is_async):
    def throw():
        raise kind

    async def throw_later():
        raise kind

    box = make_box(tools=[stockade.Tool(throw_later if is_async else throw, name="fail")])
    for _ in range(2):
        result = guest.run(box, "await fail()")
        assert (result.error.type, result.tool_calls[0].outcome) == ("ToolError", "error")
        assert kind.__name__ in result.error.message

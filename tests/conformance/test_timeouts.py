"""Time-outs return, and keep the work."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import run_script, warm_up

import stockade

SWALLOWING = "while True:\n  try:\n    while True: pass\n  except BaseException: pass"
STUCK = {
    "busy loop": ("while True: pass", "for (;;) {}"),
    "sleep": ("import time; time.sleep(60)", "await new Promise(done => setTimeout(done, 60000))"),
    "awaited loop": (
        "import asyncio\nwhile True: await asyncio.sleep(0)",
        "for (;;) await Promise.resolve()",
    ),
    "slow regex": (
        "import re; re.match(r'(a+)+$', 'a' * 60 + 'b')",
        "/(a+)+$/.test('a'.repeat(60) + 'b')",
    ),
    "swallowed exceptions": (SWALLOWING, "for (;;) { try { for (;;) {} } catch {} }"),
    "long power": ("10**10**9", "for (;;) (7n ** 300000n).toString()"),
    "long native call": (
        "sum(range(10**12))",
        "Array.prototype.indexOf.call({length: 2 ** 52}, 1)",
    ),
}
INTERRUPTIBLE = ("busy loop", "sleep", "awaited loop", "slow regex")


@pytest.fixture
def release():
    """What a stuck tool waits for. It is set after the test."""
    event = threading.Event()
    yield event
    event.set()


def timed(function, *arguments, **options):
    start = time.monotonic()
    return function(*arguments, **options), time.monotonic() - start


@pytest.mark.parametrize("case", STUCK)
def test_stuck_code_returns_in_time_and_keeps_the_work(box, guest, case):
    box.files.write("kept.txt", "kept")
    warm_up(box, guest.language)
    guest.value(box, "import asyncio, re; kept = 41", "let kept = 41")
    python, javascript = STUCK[case]
    result, seconds = timed(
        guest.run,
        box,
        f"print('before', end='')\n{python}",
        f"process.stdout.write('before');\n{javascript}",
        timeout=1,
    )
    assert (result.status, result.stdout) == ("timeout", "before")
    assert "limits.timeout" in result.error.message
    assert 1 <= seconds < 2
    assert box.files.read("kept.txt") == b"kept"
    assert not (result.state_lost and case in INTERRUPTIBLE)
    assert guest.run(box, "kept + 1").value == (None if result.state_lost else 42)
    assert guest.value(box, "1 + 1") == 2


@pytest.mark.tiers("linux", reason="WASM has no processes")
@pytest.mark.parametrize("child", ["sleep 600", "trap '' INT TERM; setsid sleep 600 & wait"])
def test_a_child_that_holds_the_pipe_does_not_hold_the_time_out(box, guest, child):
    warm_up(box, guest.language)
    guest.value(box, "import subprocess; kept = 41", "require('child_process'); kept = 41")
    result, seconds = timed(
        guest.run,
        box,
        "import subprocess; subprocess.run(command, shell=True)",
        "require('child_process').execSync(command, {stdio: 'inherit'})",
        inputs={"command": f"printf before; {child}"},
        timeout=1,
    )
    assert (result.status, result.stdout) == ("timeout", "before")
    assert seconds < 2
    assert guest.run(box, "kept + 1").value == (None if result.state_lost else 42)
    assert box.run("! grep -sx sleep /proc/[0-9]*/comm", "shell").ok


def test_a_time_out_reports_only_the_users_code(box, guest):
    warm_up(box, guest.language)
    for _ in range(40):
        result = guest.run(box, guest.busy_loop, timeout=0.02)
        assert (result.status, result.denials, result.stderr) == ("timeout", [], "")
        assert "stockade" not in result.error.traceback


def test_a_time_out_while_the_interpreter_starts_prints_nothing(box, slowdown):
    """Each run has to start a new one, and gets a little further, until one reaches the code."""
    for step in range(45):
        code = "print(end='begun', flush=True)\nwhile True: pass"
        result = box.run(code, timeout=0.002 * slowdown * 1.2**step)
        assert (result.status, result.stderr) == ("timeout", "")
        if result.stdout:
            break
    assert result.stdout == "begun"


def test_a_stuck_tool_is_listed_as_uncertain(make_box, guest, release):
    def quick(n: int):
        return n

    def stuck():
        release.wait()

    box = make_box(tools=[quick, stuck])
    # In an emulated VM, the first call and the first error take longer than the time-out.
    assert guest.run(box, "await quick(0)\nundefined_name").status == "error"
    result, seconds = timed(guest.run, box, "x = await quick(1)\nawait stuck()", timeout=1)
    assert result.status == "timeout"
    assert seconds < 2
    calls = [(call.tool, call.arguments, call.outcome) for call in result.tool_calls]
    assert calls == [("quick", {"n": 1}, "ok"), ("stuck", {}, "unknown")]
    assert guest.value(box, "x + await quick(2)") == 3


def test_a_late_answer_does_not_reach_the_next_run(make_box, guest, release, slowdown):
    def stuck():
        release.wait()
        return "late"

    def fresh():
        release.set()
        time.sleep(0.1)
        return "fresh"

    box = make_box(tools=[stuck, fresh])
    warm_up(box, guest.language)
    guest.value(box, "import asyncio", "1")
    result = guest.run(box, "await stuck()", timeout=0.5 * slowdown)
    assert (result.status, len(result.tool_calls)) == ("timeout", 1)
    assert guest.value(box, "await fresh()") == "fresh"


def test_calls_that_have_not_started_are_dropped_with_their_run(make_box, guest, release, slowdown):
    started = []

    def stuck(n: int):
        started.append(n)
        release.wait()

    box = make_box(tools=[stuck])
    warm_up(box, guest.language)
    guest.value(box, "import asyncio", "1")
    result = guest.run(
        box,
        "import asyncio; await asyncio.gather(*[stuck(n) for n in range(100)])",
        "await Promise.all(Array.from({length: 100}, (_, n) => stuck(n)))",
        timeout=2 * slowdown,
    )
    assert result.status == "timeout"
    release.set()
    guest.value(box, "await stuck(-1)")
    assert sorted(started) == list(range(-1, 64))


def test_a_stuck_tool_does_not_keep_the_host_from_exiting(tier):
    script = """
        import asyncio, stockade, sys, threading
        def stuck(): threading.Event().wait()
        async def stuck_too(): await asyncio.Event().wait()
        box = stockade.Sandbox(tools=[stuck, stuck_too], tier=sys.argv[1])
        print(box.run("await Promise.all([stuck(), stuck_too()])", "js", timeout=0.5).status)
    """
    assert run_script(script, tier, timeout=30) == "timeout\n"


def test_a_run_cannot_ask_for_more_time_than_the_policy_states(make_box, guest):
    box = make_box({"limits": {"timeout": "1s"}})
    result, seconds = timed(guest.run, box, guest.busy_loop, timeout=60)
    assert result.status == "timeout"
    assert seconds < 2


def test_idle_and_queue_time_do_not_count(box, guest):
    guest.value(box, "1")
    time.sleep(1.1)
    nap = ("import time; time.sleep(0.4)", "await new Promise(done => setTimeout(done, 400))")
    with ThreadPoolExecutor(4) as pool:
        statuses = list(pool.map(lambda _: guest.run(box, *nap, timeout=1).status, range(4)))
    assert statuses == ["ok"] * 4


def test_approval_time_does_not_count(make_box, guest):
    def pay():
        return "paid"

    delays = [0, 1.5]

    def slowly(call):
        time.sleep(delays.pop(0))
        return True

    box = make_box({"tools": {"pay": {"approval": True}}}, tools=[pay], approve=slowly)
    guest.value(box, "await pay()")  # The interpreter's start is not what is timed.
    assert guest.value(box, "await pay()", timeout=1) == "paid"
    assert delays == []


def test_an_absent_approver_cannot_keep_a_run_alive(make_box, guest, release):
    def pay():
        return "paid"

    policy = {"limits": {"timeout": "1s", "approval": "0.2s"}, "tools": {"pay": {"approval": True}}}
    box = make_box(policy, tools=[pay], approve=lambda call: release.wait())
    python = "while True:\n  try: await pay()\n  except Denied: pass"
    assert guest.run(box, python, "for (;;) await pay().catch(() => {})").status == "timeout"


def test_a_tool_s_time_counts_while_another_waits_for_approval(make_box, guest, release):
    tools = [stockade.Tool(lambda: release.wait(), name=name) for name in ("pay", "stuck")]
    policy = {"limits": {"timeout": "1s"}, "tools": {"pay": {"approval": True}, "stuck": {}}}
    box = make_box(policy, tools=tools, approve=lambda call: release.wait())
    python = "import asyncio\nawait asyncio.gather(pay(), stuck())"
    assert guest.run(box, python, "await Promise.all([pay(), stuck()])").status == "timeout"


def test_the_stuck_calls_of_one_run_do_not_hold_up_the_next(make_box, release, slowdown):
    tools = [
        stockade.Tool(lambda: release.wait(), name="stuck"),
        stockade.Tool(lambda: 1, name="one"),
    ]
    box = make_box(tools=tools)
    warm_up(box)
    box.run("import asyncio")
    result = box.run("await asyncio.gather(*[stuck() for _ in range(64)])", timeout=slowdown)
    assert (result.status, len(result.tool_calls)) == ("timeout", 64)
    assert box.run("one()", timeout=10).value == 1


def test_cancelling_works_with_cpu_and_memory_saturated(make_box, tier, guest):
    box = make_box({"limits": {"memory": "64MiB"}})
    python = (
        "hoard = []\ntry:\n  while True: hoard.append(b'x' * 1_000_000)\n"
        "except MemoryError: print('full')\nwhile True: pass"
    )
    javascript = """
        const hoard = Array.from({length: 62}, () => new Uint8Array(1e6).fill(1));
        console.log('full');
        for (;;) {}
    """
    if tier != "wasm":  # Linux kills at the limit, so it stays just under it.
        python = "hoard = b'x' * 60_000_000\nprint('full')\nwhile True: pass"
    full = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(guest.run, box, python, javascript, on_output=lambda *_: full.set())
        assert full.wait(20)
        box.cancel()
        assert running.result(2).status == "cancelled"
    assert guest.value(box, "1 + 1") == 2


def test_cancelling_an_idle_sandbox_does_not_touch_the_next_run(box, guest):
    box.cancel()
    assert guest.value(box, "1 + 1") == 2


def test_closing_ends_a_run_in_progress(box, guest):
    def close(stream, text):
        box.close()

    result = guest.run(
        box, "print(1)\nwhile True: pass", "console.log(1); for (;;) {}", on_output=close
    )
    assert result.status == "cancelled"

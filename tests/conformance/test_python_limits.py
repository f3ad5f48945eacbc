"""Time-outs, full memory and deep recursion leave the Python interpreter usable."""

import asyncio

import pytest
from support import warm_up


async def stuck() -> None:
    await asyncio.sleep(60)


def one() -> int:
    return 1


@pytest.mark.parametrize(
    "code",
    [
        "while True: pass",
        "time.sleep(60)",
        "re.match('(a+)+b', 'a' * 60)",
        "10**10**9",
        "while True:\n    try:\n        while True: pass\n    except BaseException: pass",
        "while True:\n    try: time.sleep(1)\n    except: continue",
        "threading.Event().wait()",
        "queue.Queue().get(timeout=60)",
        "stuck()",
        "await stuck()",
        "await asyncio.gather(*[stuck() for _ in range(20)])",
        "await asyncio.sleep(60)",
        "asyncio.run(asyncio.sleep(60))",
        "await asyncio.sleep(0)\nasyncio.run(asyncio.sleep(60))",
        "async def spin():\n    while True: await asyncio.sleep(0)\n"
        "await asyncio.gather(*[spin() for _ in range(50)])",
        "async def stubborn():\n    while True:\n        try: await asyncio.sleep(60)\n"
        "        except asyncio.CancelledError: pass\n"
        "task = asyncio.create_task(stubborn())\nawait asyncio.sleep(0)",
        "class A:\n    def __repr__(self):\n        while True: pass\nA()",
        "class E(Exception):\n    def __str__(self):\n        while True: pass\nraise E",
    ],
)
def test_a_time_out_keeps_variables_and_leaves_nothing_running(make_box, slowdown, code):
    box = make_box(tools=[stuck, one])
    warm_up(box)
    box.run("import asyncio, gc, queue, re, threading, time")
    result = box.run(f"x = 1\nprint('before', end='')\n{code}", timeout=0.3 * slowdown)
    assert (result.status, result.state_lost) == ("timeout", False)
    assert (result.stdout, result.stderr) == ("before", "")
    after = box.run(
        "gc.collect()\nawait asyncio.sleep(0.02)\nx, await one(), len(asyncio.all_tasks())"
    )
    assert (after.value, after.stderr, len(after.tool_calls)) == ((1, 1, 1), "", 1)


def test_a_call_that_a_time_out_cut_off_fails_in_the_next_run(make_box, slowdown):
    box = make_box(tools=[stuck])
    warm_up(box)
    box.run("import asyncio")
    assert box.run("call = stuck()\nawait call", timeout=0.2 * slowdown).status == "timeout"
    assert box.run("await call").error.type == "ToolError"


def test_calls_that_a_time_out_left_queued_are_never_made(make_box, slowdown):
    box = make_box(tools=[stuck])
    warm_up(box)
    box.run("import asyncio")
    box.run("await asyncio.gather(*[stuck() for _ in range(300)])", timeout=0.5 * slowdown)
    after = box.run("await asyncio.sleep(0.02)")
    assert (after.status, after.tool_calls) == ("ok", [])


def test_a_changed_signal_handler_lasts_only_for_its_run(box):
    warm_up(box)
    box.run("import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)")
    result = box.run("while True: pass", timeout=0.2)
    assert (result.status, result.state_lost) == ("timeout", False)


def test_a_native_loop_is_stopped_at_the_cost_of_the_variables(box):
    warm_up(box)
    box.run("x = 1")
    result = box.run("sum(range(10**12))", timeout=0.2)
    assert (result.status, result.state_lost) == ("timeout", True)
    assert box.run("'x' in globals()").value is False


ALLOCATOR_REFUSES = pytest.mark.tiers("wasm", reason="on Linux the interpreter is killed instead")


@pytest.mark.tiers("linux", reason="in WASM the allocator refuses, and variables are kept")
def test_full_memory_costs_the_variables(make_box):
    box = make_box({"limits": {"memory": "32MiB", "disk": "1MiB"}})
    assert box.run("x = b'.' * 16_000_000").ok
    result = box.run("y = b'.' * 300_000_000")
    assert (result.status, result.state_lost) == ("limit", True)
    assert box.run("'x' in globals()").value is False


def test_an_allocation_that_cannot_succeed_keeps_the_variables(box):
    result = box.run("import sys\nx = 1\nbytearray(sys.maxsize // 2)")
    assert (result.status, result.error.type) == ("limit", "MemoryError")
    assert box.run("x").value == 1


@ALLOCATOR_REFUSES
@pytest.mark.parametrize(
    "code",
    [
        "x = bytearray(10**9)",
        "x = []\nwhile True: x.append([0] * 10)",
        "x = None\nwhile True: x = (x,)",
        "x = {}\nwhile True: x[str(len(x))] = 1.5",
        "import asyncio\nawait asyncio.sleep(0)\nx = None\nwhile True: x = [x]",
    ],
)
def test_the_run_after_a_memory_error_works(make_box, code):
    box = make_box({"limits": {"memory": "32MiB"}})
    box.run("kept = 1")
    for _ in range(2):
        result = box.run(code)
        assert (result.status, result.error.type) == ("limit", "MemoryError")
        assert box.run("print(kept)").stdout == "1\n"
        assert box.run("x = None").ok
    assert box.run("len(bytearray(8_000_000))").value == 8_000_000


@ALLOCATOR_REFUSES
def test_a_memory_error_can_be_caught(make_box):
    result = make_box({"limits": {"memory": "32MiB"}}).run(
        "x = None\ntry:\n    while True: x = (x,)\nexcept MemoryError: pass\n'caught'"
    )
    assert (result.status, result.value) == ("ok", "caught")


def test_garbage_in_cycles_is_collected(make_box):
    box = make_box({"limits": {"memory": "32MiB"}})
    assert box.run("for i in range(200_000):\n    x = [bytes(1000)]\n    x.append(x)").ok


DEEP_LIST = "x = []\nfor _ in range(200_000): x = [x]\n"
NO_LIMIT = "import sys\nsys.setrecursionlimit(10**6)\n"
THROUGH_C = [
    "import functools\n@functools.cache\ndef f(n): f(n + 1)\nf(0)",
    "class A:\n    def __getattr__(self, name): return getattr(self, 'a')\nA().a",
    "def f(): yield from list(f())\nlist(f())",
]
WATCHES_ITS_STACK = pytest.mark.tiers("wasm", reason="an older CPython relies on the limit alone")


@pytest.mark.parametrize(
    "code",
    [
        "def f(): f()\nf()",
        *THROUGH_C,
        *(pytest.param(NO_LIMIT + code, marks=WATCHES_ITS_STACK) for code in THROUGH_C),
        DEEP_LIST + "repr(x)",
        DEEP_LIST + "x == [x]",
        DEEP_LIST + "import pickle\npickle.dumps(x)",
        DEEP_LIST + "import json\njson.dumps(x)",
        "import json\njson.loads('[' * 10**6)",
    ],
)
def test_deep_recursion_raises_recursion_error(box, code):
    result = box.run(code)
    assert (result.error.type, result.state_lost) == ("RecursionError", False)
    assert box.run("x = None\n1").value == 1


@pytest.mark.tiers("linux", reason="in WASM it is always a RecursionError")
def test_overflowing_the_native_stack_costs_at_most_the_variables(box):
    result = box.run(NO_LIMIT + THROUGH_C[0])
    assert (result.error.type, result.state_lost) in [("RecursionError", False), ("Crash", True)]
    assert box.run("1").value == 1


def test_a_raised_recursion_limit_allows_deep_calls(box):
    assert box.run(NO_LIMIT + "def f(n): return n and 1 + f(n - 1)\nf(10**5)").value == 10**5

"""It holds under real concurrency."""

import asyncio
import contextvars
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import run_script, start_script

import stockade

PRINT_THEN_LOOP = ("print(end='x')\nwhile True: pass", "process.stdout.write('x'); for (;;) {}")
# A first run includes its interpreter's start, which shares the processors with all the others.
CROWDED = {"limits": {"timeout": "30min"}}


def double(n: int):
    return 2 * n


@pytest.mark.many_sandboxes
def test_sixty_four_threads_each_use_their_own_sandboxes(tier, guest):
    barrier = threading.Barrier(64)

    def work(n):
        barrier.wait()
        with stockade.Sandbox(CROWDED, tools=[double], tier=tier) as box:
            box.files.write("n", str(n) * 50_000)
            values = [guest.value(box, "await double(n)", inputs={"n": n}) for _ in range(5)]
            return values == [2 * n] * 5 and box.files.read("n") == str(n).encode() * 50_000

    with ThreadPoolExecutor(64) as pool:
        assert all(pool.map(work, range(64)))


def test_sixty_four_threads_take_turns_in_one_sandbox(make_box, guest):
    events = []
    box = make_box(tools=[double], on_event=events.append)
    guest.value(box, "count = 0")

    def work(n):
        return guest.value(box, "count = count + await double(1) / 2\nn", inputs={"n": n})

    with ThreadPoolExecutor(64) as pool:
        assert list(pool.map(work, range(64))) == list(range(64))
    assert guest.value(box, "count") == 64
    assert events == box.events()


@pytest.mark.parametrize(
    "count",
    [
        pytest.param(256, marks=pytest.mark.tiers("wasm", reason="on Linux it is slow"), id="256"),
        pytest.param(
            256,
            marks=[
                pytest.mark.slow,
                pytest.mark.many_sandboxes,
                pytest.mark.tiers("linux", reason="see above"),
            ],
            id="256 interpreters",
        ),
    ],
)
def test_many_sandboxes_at_once_all_succeed(tier, guest, count):
    async def work(n):
        async with stockade.AsyncSandbox(CROWDED, tools=[double], tier=tier) as box:
            return (await box.run(f"await double({n})", guest.language)).value

    async def main():
        return await asyncio.gather(*map(work, range(count)))

    assert asyncio.run(main()) == list(range(0, 2 * count, 2))


def test_the_blocking_api_works_within_a_running_loop_as_in_a_notebook(make_box):
    async def later():
        return await asyncio.sleep(0.01, "done")

    async def cell():
        return make_box(tools=[later]).run("await later()").value

    assert asyncio.run(cell()) == "done"


def test_one_sandbox_serves_successive_event_loops(tier):
    loops, events = [], []
    user = contextvars.ContextVar("user")

    async def who():
        loops.append(asyncio.get_running_loop())
        return user.get()

    box = stockade.AsyncSandbox(tools=[who], tier=tier, on_event=events.append)

    async def use(name):
        user.set(name)
        first, second = await asyncio.gather(box.run("await who()"), box.run("await who()", "js"))
        assert loops[-2:] == [asyncio.get_running_loop()] * 2
        return first.value, second.value

    assert [asyncio.run(use(name)) for name in "ab"] == [("a", "a"), ("b", "b")]
    asyncio.run(box.close())
    assert [event["event"] for event in events].count("sandbox.open") == 1


def test_the_async_api_has_every_member(tier, tmp_path):
    async def main():
        policy = {"tools": {"double": {"max_calls": 2}}}
        box = await stockade.AsyncSandbox(policy, tools=[double], tier=tier)
        await box.files.write("a/b.txt", "text")
        result = await box.run("double(len(open('a/b.txt').read() + input()))", stdin="x")
        assert result.value == 10
        await box.files.download("a", tmp_path / "a")
        await box.files.upload(tmp_path / "a", "c")
        await box.files.remove("a")
        assert await box.files.list() == ["c"]
        assert await box.files.read("c/b.txt") == b"text"
        assert "double" in await box.prompt()
        await box.cancel()
        await box.reset()
        with pytest.raises(FileNotFoundError):
            await box.files.read("c/b.txt")
        assert (await box.budgets())["double"]["calls"] == 1
        assert (await box.events())[0]["event"] == "sandbox.open"
        await box.close()
        with pytest.raises(stockade.StockadeError, match="closed"):
            await box.run("1")
        with pytest.raises(stockade.PolicyError, match="limits"):
            await stockade.AsyncSandbox({"limit": {}})

    asyncio.run(main())


def test_forked_workers_get_their_own_supervisor_and_spare_the_parents(tier):
    script = """
        import multiprocessing, stockade, sys
        def one(): return 1
        async def two(): return 2
        def use(box): return box.run("await one() + await two()").value
        def work(_):
            global box
            try: box.run("x = 'changed'")
            except stockade.StockadeError as error: assert "parent" in str(error)
            box.close()
            with stockade.Sandbox(tools=[one, two], tier=sys.argv[1]) as own: return use(own)
        box = stockade.Sandbox(tools=[one, two], tier=sys.argv[1])
        box.run("x = 'kept'"); use(box)
        with multiprocessing.get_context("fork").Pool(3) as pool: print(pool.map(work, range(3)))
        print(box.run("x").value, use(box))
    """
    assert run_script(script, tier) == "[3, 3, 3]\nkept 3\n"


def test_ctrl_c_cancels_the_run_and_keeps_the_sandbox(tier, guest, slowdown, request):
    if slowdown > 1 and guest.language == "javascript":
        request.applymarker(
            pytest.mark.xfail(reason="emulated, Node's first stop outlasts its grace")
        )
    script = """
        import signal, stockade, sys
        signal.signal(signal.SIGINT, signal.default_int_handler)
        tier, language, code, failing = sys.argv[1:]
        box = stockade.Sandbox(tier=tier)
        box.run(failing, language)  # Emulated, the first failure is too slow to keep variables.
        box.run("x = 41", language)
        try: box.run(code, language, on_output=lambda *_: print(flush=True))
        except KeyboardInterrupt: print(box.run("x + 1", language).value)
        print([event["status"] for event in box.events() if event["event"] == "run.end"])
    """
    codes = guest.pick(*PRINT_THEN_LOOP), guest.pick("raise ValueError", "process.exit(1)")
    with start_script(script, tier, guest.language, *codes, start_new_session=True) as owner:
        owner.stdout.readline()
        os.killpg(owner.pid, signal.SIGINT)
        assert owner.stdout.read() == "42\n['error', 'ok', 'cancelled', 'ok']\n"


def test_interrupts_at_any_moment_leave_the_connection_whole(tier):
    script = """
        import random, signal, stockade, sys
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        box = stockade.Sandbox(tier=sys.argv[1])
        for turn in range(200):
            try:
                signal.setitimer(signal.ITIMER_REAL, random.uniform(0.00001, 0.003))
                while True: box.run("1", "js", stdin=b"x" * (turn % 2 * 1_000_000))
            except KeyboardInterrupt: pass
        print(box.run("1 + 1", "js").value)
    """
    assert run_script(script, tier) == "2\n"


def test_cancelling_a_task_cancels_its_run_and_no_other(tier, guest):
    async def main():
        async with stockade.AsyncSandbox(tier=tier) as box:
            started = asyncio.Event()
            code = guest.pick(*PRINT_THEN_LOOP)
            busy = asyncio.create_task(
                box.run(code, guest.language, on_output=lambda *_: started.set())
            )
            await started.wait()
            queued = asyncio.create_task(box.run("1 + 1", guest.language))
            await asyncio.sleep(0)
            busy.cancel()
            assert (await asyncio.wait_for(queued, 5)).value == 2
            assert busy.cancelled()

    asyncio.run(main())


@pytest.mark.parametrize("api", ["blocking", "async"])
def test_async_callbacks_are_awaited_in_order_before_the_call_returns(make_box, tier, api):
    seen = []

    async def on_output(stream, text):
        await asyncio.sleep(0.02)
        seen.append(text)

    async def on_event(record):
        await asyncio.sleep(0.01)
        seen.append(record["event"])

    code = "print(end='a'); double(1); print(end='b')"

    async def main():
        async with stockade.AsyncSandbox(tools=[double], on_event=on_event, tier=tier) as box:
            await box.run(code, on_output=on_output)
            seen.append("returned")

    if api == "async":
        asyncio.run(main())
    else:
        with make_box(tools=[double], on_event=on_event) as box:
            box.run(code, on_output=on_output)
            seen.append("returned")
    run = ["run.start", "a", "tool.call", "tool.result", "b", "run.end", "returned"]
    assert seen == ["sandbox.open", *run, "sandbox.close"]


def test_a_callback_can_use_its_sandbox(make_box):
    left = []

    def on_event(record):
        if record["event"] == "run.end":
            left.append(box.budgets()["double"]["calls"])

    box = make_box({"tools": {"double": {"max_calls": 3}}}, tools=[double], on_event=on_event)
    box.run("double(1)")
    assert left == [2]


def test_a_failing_callback_cancels_the_run_and_raises(box, guest):
    with pytest.raises(ZeroDivisionError):
        guest.run(box, *PRINT_THEN_LOOP, on_output=lambda *_: 1 / 0)
    assert guest.value(box, "1 + 1") == 2
    assert "cancelled" in [event.get("status") for event in box.events()]

"""Calling tools from Python, blocking and awaited."""

import asyncio
import threading

import pytest

import stockade


def double(n: int) -> int:
    """Doubles a number."""
    return 2 * n


def broken() -> None:
    raise ValueError("no luck")


async def slow(seconds: float) -> float:
    await asyncio.sleep(seconds)
    return seconds


@pytest.fixture
def box(make_box):
    box = make_box(tools=[double, broken, slow])
    box.run("import asyncio")
    return box


@pytest.mark.parametrize(
    "code",
    [
        "double(2)",
        "double(n=1) + 2",
        "# await async\nx = 'await async'\ndouble(1) + 2",
        "import asyncio\nasyncio.run(asyncio.sleep(0, double(1))) + 2",
        "asyncio.run(double(2))",
        "asyncio.run(asyncio.wait_for(double(2), 10))",
        "both = asyncio.gather(*[double(1) for _ in 'ab'])\n"
        "sum(asyncio.get_event_loop().run_until_complete(both))",
        "sum(map(double, [1, 1]))",
        "await double(2)",
        "return await double(n=2)",
        "sum(await asyncio.gather(double(1), double(1)))",
        "await asyncio.create_task(double(2))",
        "await asyncio.wait_for(double(2), 10)",
        "await asyncio.to_thread(double, 2)",
        "sum([await call for call in asyncio.as_completed([double(1), double(1)])])",
        "call = double(1)\nawait call + await call",
        "async def unused(): ...\nasyncio.run(double(2))",
        "async def unused(): ...\ndouble(2)",
        "async def main(): return await double(2)\nasyncio.run(main())",
        "async def main(): return await double(1)\nasyncio.run(main()) + await double(1)",
        "async def main(): return await double(2)\n"
        "asyncio.get_event_loop().run_until_complete(main())",
        "async with asyncio.TaskGroup() as g:\n    t = g.create_task(double(2))\nt.result()",
        "call = double(1)\nasync def main(): return await call\n"
        "async with asyncio.timeout(10):\n    x = asyncio.run(main())\n    x += await double(1)\nx",
    ],
)
def test_every_way_of_calling_gives_the_result(box, code):
    result = box.run(code)
    assert (result.error, result.value, result.stderr) == (None, 4, "")


def test_a_function_calls_tools_as_its_own_run_did(box):
    box.run("def plain(): return double(1) + 1")
    box.run("async def awaiting(): return await double(2)\ndef started(): return double(3)")
    assert box.run("plain(), await awaiting(), await started()").value == (3, 4, 6)
    assert box.run("plain(), asyncio.run(awaiting())").value == (3, 4)


def test_modules_see_the_tools(box):
    box.files.write("m.py", "def f(): return double(1)\nasync def g(): return await double(2)")
    assert box.run("import m\nm.f(), await m.g()").value == (2, 4)


def test_a_call_starts_before_it_is_awaited(make_box):
    barrier = threading.Barrier(2, timeout=20)

    def meet() -> int:
        return barrier.wait()

    assert make_box(tools=[meet]).run("a, b = meet(), meet()\n{await a, await b}").value == {0, 1}


def test_other_tasks_run_while_a_call_is_awaited(box):
    result = box.run(
        "order = []\n"
        "async def note(name, waiting):\n    await waiting\n    order.append(name)\n"
        "await asyncio.gather(note('quick', double(1)), note('slow', slow(1)))\n"
        "await asyncio.gather(note('slow', slow(1)), note('timer', asyncio.sleep(0.01)))\n"
        "order"
    )
    assert result.value == ["quick", "slow", "timer", "slow"]


def test_a_thousand_calls_at_once_are_queued(box):
    result = box.run("await asyncio.gather(*[double(i) for i in range(1000)])")
    assert result.value == list(range(0, 2000, 2))


def test_a_queued_call_that_is_cancelled_is_never_made(box):
    result = box.run(
        "calls = [slow(0.5) for _ in range(256)]\n"
        "try: await asyncio.wait_for(double(1), 0.001)\n"
        "except TimeoutError: await asyncio.gather(*calls)"
    )
    assert result.ok
    assert {call.tool for call in result.tool_calls} == {"slow"}


def test_a_call_that_timed_out_does_not_hold_the_run(box):
    result = box.run("await asyncio.wait_for(slow(60), 0.05)", timeout=20)
    assert (result.status, result.error.type) == ("error", "TimeoutError")
    assert box.run("await double(1)").value == 2


def test_a_call_that_is_never_awaited_still_completes(box):
    result = box.run("slow(0.1)\nawait asyncio.sleep(0)")
    assert [call.outcome for call in result.tool_calls] == ["ok"]


@pytest.mark.parametrize("use", ["double(1)['a']", "double(1).get('a')", "not double(1)"])
def test_a_forgotten_await_is_pointed_out(box, use):
    assert "not awaited" in box.run(f"await asyncio.sleep(0)\n{use}").error.message


def test_tasks_left_running_are_cancelled(box):
    result = box.run(
        "async def forever():\n    try: await asyncio.sleep(60)\n    finally: print('ended')\n"
        "task = asyncio.create_task(forever())\nawait asyncio.sleep(0)"
    )
    assert (result.status, result.stdout) == ("ok", "ended\n")
    assert box.run("task.cancelled()").value is True


def test_a_queue_serves_successive_runs(box):
    use = "(await asyncio.gather(queue.get(), queue.put(1)))[0]"
    assert box.run(f"queue = asyncio.Queue()\n{use}").value == 1
    assert box.run(use).value == 1


@pytest.mark.parametrize("prefix", ["", "await "])
def test_a_failing_tool_raises_tool_error(box, prefix):
    result = box.run(f"{prefix}broken()")
    assert (result.status, result.error.type) == ("error", "ToolError")
    assert "no luck" in result.error.message
    assert result.error.traceback.count("File ") == 1


def test_a_denial_is_a_permission_error(make_box):
    box = make_box({"tools": {"double": {"arguments": {"n": "<=5"}}}}, tools=[double])
    assert box.run("double(5)").value == 10
    caught = box.run("try: double(6)\nexcept PermissionError as e: x = type(e) is Denied\nx")
    assert (caught.status, caught.value) == ("ok", True)
    for code in (
        "double(6)",
        "import asyncio\nasync with asyncio.TaskGroup() as g:\n    g.create_task(double(6))",
    ):
        result = box.run(code)
        assert result.status == "denied"
        assert "tools.double.arguments.n" in result.error.traceback


def test_an_argument_that_cannot_cross_makes_no_call(box):
    result = box.run("double(object())")
    assert (result.error.type, result.tool_calls) == ("TypeError", [])


@pytest.mark.parametrize(
    ("name", "spelling"),
    [
        ("github.list_issues", "github.list_issues"),
        ("get-weather", "get_weather"),
        ("import", "import_"),
        ("a.class.b-c", "a.class_.b_c"),
        ("2fa", "_2fa"),
        ("open", "open"),
    ],
)
def test_any_name_is_callable(make_box, name, spelling):
    box = make_box(tools=[stockade.Tool(double, name=name)])
    assert box.run(f"{spelling}(2), list_tools()").value == (4, [name])


def test_a_tool_named_like_a_builtin_leaves_the_library_alone(make_box):
    box = make_box(tools=[stockade.Tool(double, name="len")])
    result = box.run("import textwrap\ntextwrap.wrap('a b', 1)")
    assert (result.value, result.tool_calls) == (["a", "b"], [])


def test_tools_describe_themselves(box):
    assert box.run("double.__doc__").value == "Doubles a number."
    assert "double(*, n)\n    Doubles a number." in box.run("help(double)").stdout
    assert box.run("get_tool_info('double')['parameters']['required']").value == ["n"]
    assert box.run("import inspect\nlist(inspect.signature(double).parameters)").value == ["n"]
    assert "list_tools()" in box.run("get_tool_info('triple')").error.message


def test_an_argument_named_like_a_keyword_takes_an_underscore(make_box):
    schema = {"type": "object", "properties": {"from": {"type": "string"}}}
    box = make_box(tools=[stockade.Tool(lambda **named: named, name="mail", schema=schema)])
    assert box.run("mail(from_='a')").value == {"from": "a"}

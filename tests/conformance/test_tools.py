"""Tools are easy and bounded."""

import asyncio
import contextvars
import enum
import logging
import time
from dataclasses import dataclass
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import pydantic
import pytest
from support import assert_denied

import stockade


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


@dataclass
class Point:
    x: int
    y: int = 0


class Shape(pydantic.BaseModel):
    corners: list[Point]
    colour: Colour = Colour.RED


def get_weather(city: str, days: int = 1) -> dict[str, float]:
    """Look up the forecast."""
    return {city: days}


def test_sync_async_and_closure_tools_run_on_the_host(make_box, guest):
    notes = []

    def note(text: str):
        notes.append(text)

    async def later(n: int):
        await asyncio.sleep(0)
        return n + 1

    class Doubler:
        def __call__(self, n: int):
            return 2 * n

    wrapped = stockade.Tool(lambda n: later(n), name="wrapped")
    box = make_box(tools=[note, later, Doubler(), wrapped])
    code = "await note('hi');\n[await later(1), await Doubler(2), await wrapped(5)]"
    assert guest.value(box, code) == [2, 4, 6]
    assert notes == ["hi"]


def test_positional_and_named_arguments_work(make_box, guest):
    box = make_box(tools=[get_weather])
    assert guest.value(box, "await get_weather('SF', 3)") == {"SF": 3}
    assert guest.call(box, "get_weather", days=2, city="SF").value == {"SF": 2}
    result = guest.run(box, "await get_weather('SF')")
    assert result.tool_calls[0].arguments == {"city": "SF", "days": 1}


@pytest.mark.parametrize(
    ("name", "python", "javascript"),
    [
        ("github.list_issues", "github.list_issues", "github.list_issues"),
        ("get-weather", "get_weather", "get_weather"),
        ("class", "class_", "class_"),
    ],
)
def test_awkward_names_are_callable(make_box, guest, name, python, javascript):
    box = make_box(tools=[stockade.Tool(get_weather, name=name)])
    result = guest.run(box, f"await {python}('SF')", f"await {javascript}('SF')")
    assert result.value == {"SF": 1}, str(result)
    assert result.tool_calls[0].tool == name


@pytest.mark.parametrize("names", [("same", "same"), ("get-it", "get_it")])
def test_colliding_names_fail_at_registration(make_box, names):
    with pytest.raises(stockade.PolicyError, match=names[1]):
        make_box(tools=[stockade.Tool(get_weather, name=name) for name in names])


def test_the_prompt_gives_types_rules_and_limits(make_box, guest):
    def locate(colour: Colour) -> Point: ...

    policy = {"tools": {"*": {}, "get_weather": {"max_calls": 77}}, "limits": {"timeout": "13s"}}
    prompt = make_box(policy, tools=[get_weather, locate]).prompt(guest.language)
    assert guest.pick("city: str", "city: string") in prompt
    assert guest.pick("x: int", "x: number") in prompt.replace('"', "")
    for expected in ("get_weather", "Look up the forecast.", "blue", "77", "13s"):
        assert expected in prompt


def test_classes_arrive_and_leave_structured(make_box, guest):
    def shift(shape: Shape, by: Point) -> Shape:
        corners = [Point(corner.x + by.x, corner.y + by.y) for corner in shape.corners]
        assert shape.colour is Colour.RED
        return Shape(corners=corners, colour=Colour.BLUE)

    box = make_box(tools=[shift])
    result = guest.call(box, "shift", shape={"corners": [{"x": 1}]}, by={"x": 1, "y": 2})
    assert result.value == {"corners": [{"x": 2, "y": 2}], "colour": "blue"}, str(result)


def test_either_language_can_pass_every_declared_type(make_box, guest):
    seen = []

    def take(
        price: Decimal,
        day: date,
        moment: datetime,
        span: timedelta,
        pair: tuple[int, str],
        tags: set[str],
        blob: bytes,
        table: dict[int, str],
        big: int,
    ):
        seen.extend([price, day, moment, span, pair, tags, blob, table, big])

    expected = [
        Decimal("1.1"),
        date(2024, 1, 2),
        datetime(2024, 1, 2, tzinfo=timezone(timedelta(0))),
        timedelta(seconds=5),
        (1, "a"),
        {"t"},
        b"\1",
        {1: "a"},
        2**64,
    ]
    javascript = """await take(1.1, "2024-01-02", new Date("2024-01-02"), {seconds: 5}, [1, "a"],
        new Set(["t"]), Uint8Array.of(1), new Map([[1, "a"]]), 2n ** 64n)"""
    guest.value(
        make_box(tools=[take]), "await take(*given)", javascript, inputs={"given": expected}
    )
    assert repr(seen) == repr(expected)


def test_a_fifty_megabyte_result_arrives(make_box, guest):
    def dump():
        return ["x" * 1000] * 50_000

    box = make_box(tools=[dump])
    python = "sum(map(len, await dump()))"
    javascript = "(await dump()).reduce((sum, row) => sum + row.length, 0)"
    assert guest.value(box, python, javascript, timeout=90) == 50_000_000


def test_a_tools_traceback_stays_on_the_host(make_box, guest, caplog):
    def hidden_helper():
        raise KeyError("no such account")

    def look_up():
        hidden_helper()

    with caplog.at_level(logging.DEBUG, logger="stockade"):
        result = guest.run(make_box(tools=[look_up]), "await look_up()")
    assert "KeyError: 'no such account'" in result.error.message
    assert "hidden_helper" not in repr(result.to_dict())
    assert "test_tools.py" not in repr(result.to_dict())
    assert "hidden_helper" in caplog.text


def call_together(guest, box, count):
    return guest.value(
        box,
        "import asyncio\n"
        "done = await asyncio.gather(*[work() for _ in range(count)], return_exceptions=True)\n"
        "done.count(1)",
        "(await Promise.allSettled(Array.from({length: count}, () => work())))"
        ".filter(call => call.value === 1).length",
        inputs={"count": count},
    )


@pytest.mark.parametrize("is_async", [False, True])
def test_ten_one_second_calls_finish_within_two_seconds(make_box, guest, is_async):
    def nap():
        time.sleep(1)
        return 1

    async def nap_async():
        return await asyncio.sleep(1, 1)

    box = make_box(tools=[stockade.Tool(nap_async if is_async else nap, name="work")])
    assert call_together(guest, box, 1) == 1  # The interpreter's start is not what is timed.
    start = time.monotonic()
    assert call_together(guest, box, 10) == 10
    assert time.monotonic() - start < 2


def test_budgets_hold_under_concurrency(make_box, guest):
    calls = []

    def work():
        calls.append(time.sleep(0.01))
        return 1

    box = make_box({"tools": {"work": {"max_calls": 150}}}, tools=[work])
    assert call_together(guest, box, 200) == 150
    assert len(calls) == 150


def test_a_tool_can_use_its_own_sandboxs_files(make_box, guest):
    def shout(path: str):
        box.files.write("loud.txt", box.files.read(path).upper())

    events = []
    box = make_box(tools=[shout], on_event=events.append)
    python = "open('a', 'w').write('hi'); await shout('a'); open('loud.txt').read()"
    javascript = (
        "fs.writeFileSync('a', 'hi'); await shout('a'); fs.readFileSync('loud.txt', 'utf8')"
    )
    assert guest.value(box, python, javascript) == "HI"
    assert events == box.events()


def test_an_async_tool_can_run_a_sandbox_with_async_tools(make_box, tier):
    async def inner():
        return 7

    async def outer():
        return stockade.run("await inner()", tools=[inner], tier=tier, timeout=10).value

    assert make_box(tools=[outer]).run("await outer()").value == 7


def test_tools_see_the_callers_context(make_box):
    user = contextvars.ContextVar("user")

    def who():
        return user.get()

    async def who_async():
        return user.get()

    box = make_box(tools=[who, who_async])
    for name in ("ann", "bob"):
        user.set(name)
        assert box.run("[await who(), await who_async()]").value == [name, name]


def test_a_tool_with_its_own_schema_is_checked_against_it(make_box, guest):
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
    box = make_box(tools=[stockade.Tool(dict, name="echo", schema=schema)])
    assert guest.call(box, "echo", n=1).value == {"n": 1}
    assert_denied(guest.call(box, "echo", n="1"), "schema")

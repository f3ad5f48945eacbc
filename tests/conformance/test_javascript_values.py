"""Values and tool calls cross between JavaScript and the host exactly."""

import datetime
import decimal
import math

import pytest

import stockade

UTC = datetime.UTC


def echo(value=None, other="default"):
    return [value, other]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("2 ** 53 - 1", 2**53 - 1),
        ("2 ** 53", 2.0**53),
        ("1e20", 1e20),
        ("-1e21", -1e21),
        ("-0", -0.0),
        ("[NaN, Infinity, -Infinity]", [math.nan, math.inf, -math.inf]),
        ("[1n, -(2n ** 100n)]", [1, -(2**100)]),
        ("[undefined, null, , true]", [None, None, None, True]),
        ("'\\0\\n😀'", "\0\n😀"),
        ("'a\\ud800'", "a\ud800"),
        ("[Buffer.from('ab').subarray(1), new ArrayBuffer(1)]", [b"b", b"\0"]),
        ("new Set([1])", {1}),
        ("new Map([[1, 'a']])", {1: "a"}),
        ("({$type: 'int', value: '1'})", {"$type": "int", "value": "1"}),
        ("JSON.parse('{\"__proto__\": 1}')", {"__proto__": 1}),
        ("new Date(1500)", datetime.datetime(1970, 1, 1, 0, 0, 1, 500000, UTC)),
        ("({f() {}})", {"f": stockade.Opaque("[Function: f]")}),
        ("new (class Point { x = 1 })()", stockade.Opaque("Point { x: 1 }")),
        ("new Date(NaN)", stockade.Opaque("Invalid Date")),
        (
            "const a = {}; a.a = a.b = a",
            stockade.Opaque("<ref *1> { b: [Circular *1], a: [Circular *1] }"),
        ),
    ],
)
def test_results_arrive_exactly(box, code, expected):
    assert repr(box.run(code, "javascript").value) == repr(expected)


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        (
            [2**53 - 1, 2**53, 1.5, -0.0, math.nan],
            "[ 9007199254740991, 9007199254740992n, 1.5, -0, NaN ]",
        ),
        (b"\xff", "Uint8Array(1) [ 255 ]"),
        (["\udc00"], "[ '\\udc00' ]"),
        ((1, frozenset([2])), "[ 1, Set(1) { 2 } ]"),
        ({1: b""}, "Map(1) { 1 => Uint8Array(0) [] }"),
        ({"__proto__": {3}}, "{ ['__proto__']: Set(1) { 3 } }"),
        ([decimal.Decimal("1.10"), datetime.date(2024, 1, 2)], "[ '1.10', '2024-01-02' ]"),
        ([datetime.datetime(2024, 1, 2, 0, 0, 0, 1000, UTC)], "[ 2024-01-02T00:00:00.001Z ]"),
        (
            [datetime.datetime(2024, 1, 2, 0, 0, 0, 1, UTC)],
            "[ '2024-01-02T00:00:00.000001+00:00' ]",
        ),
        ([datetime.datetime(2024, 1, 2)], "[ '2024-01-02T00:00:00' ]"),
        (datetime.timedelta(1, 2, 3), "{ days: 1, seconds: 2, microseconds: 3 }"),
    ],
)
def test_inputs_arrive_as_native_values(box, given, shown):
    assert box.run("console.log(given)", "js", inputs={"given": given}).stdout == shown + "\n"


def test_huge_integers_cross_both_ways(box):
    assert box.run("-given", "javascript", inputs={"given": -(7**9000)}).value == 7**9000


@pytest.mark.parametrize(("depth", "kind"), [(128, list), (129, stockade.Opaque)])
def test_results_nest_128_levels(box, depth, kind):
    code = f"let a = 0; for (let i = 0; i < {depth}; i++) a = [a]; a"
    assert type(box.run(code, "javascript").value) is kind


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("", [None, "default"]),
        ("{value: 1, other: 2}", [1, 2]),
        ("{value: 1, other: undefined}", [1, "default"]),
        ("{value: 1, other: null}", [1, None]),
        ("1, undefined", [1, "default"]),
        ("[1]", [[1], "default"]),
        ("{a: 1}, 2", [{"a": 1}, 2]),
    ],
)
def test_one_plain_object_names_the_arguments(make_box, arguments, expected):
    assert make_box(tools=[echo]).run(f"await echo({arguments})", "js").value == expected


@pytest.mark.parametrize(
    ("argument", "reason"), [("() => 1", "cannot be given"), ("(a = [], a.push(a), a)", "cyclic")]
)
def test_argument_that_cannot_cross_is_an_error(make_box, argument, reason):
    result = make_box(tools=[echo]).run(f"await echo({argument})", "javascript")
    assert (result.error.type, result.tool_calls) == ("TypeError", [])
    assert reason in result.error.message


def test_tools_are_found_by_name(make_box):
    names = ["files.delete", "files.list-all", "class", "3d"]
    box = make_box(tools=[stockade.Tool(echo, name=name, description="Echo.") for name in names])
    result = box.run(
        "for (const f of [files.delete, files.delete_, files.list_all, class_, _3d]) await f()",
        "js",
    )
    assert [call.tool for call in result.tool_calls] == ["files.delete", *names]
    assert sorted(box.run("listTools()", "javascript").value) == sorted(names)
    info = box.run("getToolInfo('files.list_all')", "javascript").value
    assert (info["name"], info["description"]) == ("files.list-all", "Echo.")
    assert "listTools" in box.run("getToolInfo('nope')", "javascript").error.message


def test_denials_and_failures_are_catchable_and_point_at_the_call(make_box):
    def fail():
        raise ValueError("broken")

    box = make_box({"tools": {"echo": {"max_calls": 1}, "fail": {}}}, tools=[echo, fail])
    assert box.run("await echo()", "javascript").ok
    assert box.run("await echo().catch((e) => e instanceof Denied)", "javascript").value is True
    assert box.run("await fail().catch((e) => e instanceof ToolError)", "javascript").value is True
    result = box.run("\n\nawait echo()", "javascript")
    assert (result.status, result.error.type) == ("denied", "Denied")
    assert "max_calls" in result.denials[0].rule
    assert "<code>:3" in result.error.traceback


def test_many_concurrent_calls_queue(make_box):
    code = "(await Promise.all(Array.from({length: 700}, (_, i) => echo(i)))).map(([i]) => i)"
    assert make_box(tools=[echo]).run(code, "javascript").value == list(range(700))

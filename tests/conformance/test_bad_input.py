"""Bad input gets a clear error, allows no call, and harms no neighbour."""

import math

import pytest

import stockade


@pytest.fixture
def taken():
    return []


@pytest.fixture
def box(make_box, guest, taken):
    """A sandbox with a neighbour in its worker. Both must be whole after the test."""

    def take(value):
        taken.append(value)

    boxes = [make_box(tools=[take]) for _ in range(2)]
    for each in boxes:
        guest.value(each, "kept = 1")
    yield boxes[0]
    assert guest.value(boxes[1], "kept") == 1
    assert guest.value(boxes[0], "1 + 1") == 2


def nested(depth):
    value = []
    for _ in range(depth - 1):
        value = [value]
    return value


def test_code_may_have_sixteen_mebibytes_and_no_more(box, guest):
    code = f"{guest.pick('#', '//')}{'x' * (16 << 20)}"[: (16 << 20) - 2] + "\n7"
    assert guest.value(box, code) == 7
    result = guest.run(box, code + " ")
    assert result.status == "error"
    assert "16MiB" in result.error.message.replace(" ", "")


def test_code_that_is_nested_too_deeply_is_an_error(box, guest):
    result = guest.run(box, "(" * 200_000 + "1" + ")" * 200_000)
    assert result.status == "error"
    assert any(cause in result.error.message for cause in ("nest", "stack")), str(result)


@pytest.mark.parametrize("code", ["'\ud800'", "1\0 2"], ids=["surrogate", "nul"])
def test_code_that_is_not_text_is_an_error(box, guest, code):
    assert guest.run(box, code).error.type == "SyntaxError"


def test_arguments_may_nest_128_levels_and_no_more(box, guest, taken):
    python = "a = []\nfor _ in range(depth - 1): a = [a]\nawait take(a)"
    javascript = "a = []; for (let i = 1; i < depth; i++) a = [a]; await take(a)"
    for depth in (129, 10_000):
        result = guest.run(box, python, javascript, inputs={"depth": depth})
        assert not result.ok
        assert "128" in result.error.message
    assert taken == []
    guest.value(box, python, javascript, inputs={"depth": 100})
    assert taken == [nested(100)]


def test_an_argument_that_is_too_large_is_an_error(box, guest, taken):
    code = ("await take('x' * size)", "await take('x'.repeat(size))")
    result = guest.run(box, *code, inputs={"size": 65 << 20}, timeout=90)
    assert result.status == "error"
    assert "64" in result.error.message
    guest.value(box, *code, inputs={"size": 4 << 20})
    assert [len(value) for value in taken] == [4 << 20]


def test_inputs_may_nest_128_levels_and_no_more(box, guest):
    assert guest.value(box, "x", inputs={"x": nested(128)}) == nested(128)
    with pytest.raises(stockade.InvalidInput, match="128"):
        guest.run(box, "x", inputs={"x": nested(129)})


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"language": "cobol"}, stockade.InvalidInput, "cobol"),
        ({"language": "\ud800"}, stockade.InvalidInput, "language"),
        ({"language": "x" * (2 << 20)}, stockade.InvalidInput, "longer"),
        ({"timeout": 0}, stockade.InvalidInput, "timeout"),
        ({"timeout": math.nan}, stockade.InvalidInput, "timeout"),
        ({"timeout": "1s"}, TypeError, "timeout"),
        ({"inputs": [1]}, TypeError, "inputs"),
        ({"inputs": {1: 1}}, TypeError, "input"),
        ({"stdin": 1}, TypeError, "stdin"),
        ({"on_output": "print"}, TypeError, "on_output"),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_a_bad_option_is_named(box, options, error, cause):
    with pytest.raises(error, match=cause):
        box.run("1", **options)


def test_a_sandbox_may_have_a_thousand_tools_and_no_more(box, make_box, guest):
    tools = [stockade.Tool(lambda: 7, name=f"tool_{n}") for n in range(1001)]
    with pytest.raises(stockade.PolicyError, match=r"1,?000"):
        make_box(tools=tools)
    assert guest.value(make_box(tools=tools[:1000]), "await tool_999()") == 7


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        ({"limit": {}}, "limits"),
        ({"limits": {"memory": "lots"}}, "memory"),
        ({"limits": {"timeout": "-1s"}}, "timeout"),
        ({"limits": {"cpus": math.nan}}, "float"),
        ({"limits": {"memory": object()}}, "object"),
        ({"limits": {"memory": 10**30}}, "integer|memory"),
        ({"tools": {"*": {"arguments": {"n": "<<1"}}}}, "<<1"),
        ({"tools": {"*": {"arguments": {"n": {"matches": "("}}}}}, "matches"),
        ({"tools": nested(500)}, "deep|nest"),
        ({"version": 2}, "version"),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_a_mistyped_policy_is_explained(box, make_box, policy, cause):
    for use in (stockade.Policy, make_box):
        with pytest.raises(stockade.PolicyError, match=cause):
            use(policy)

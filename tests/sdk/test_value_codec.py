import collections
import enum
import json
from datetime import datetime, time, timedelta, timezone
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stockade import Opaque, Sandbox
from stockade._values import decode, encode

examples = settings(deadline=None, database=None, derandomize=True, max_examples=200)
zones = st.sampled_from([None, timezone(timedelta(hours=-3, seconds=1)), ZoneInfo("Europe/Paris")])
any_text = st.text(st.characters(exclude_categories=())) | st.just("$type")
hashables = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.integers(-(2**200), 2**200),
    st.floats(allow_nan=False),
    any_text,
    st.binary(),
    st.decimals(allow_nan=False),
    st.dates(),
    st.times().map(lambda moment: moment.replace(fold=0)),
    st.datetimes(timezones=zones),
    st.timedeltas(),
)
values = st.recursive(
    hashables | st.floats() | st.sets(hashables) | st.frozensets(hashables),
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(hashables, inner),
    max_leaves=12,
)
TAGS = "int float bytes str tuple set frozenset dict decimal date time datetime timedelta opaque x"
garbage = st.recursive(
    st.none() | st.integers() | st.text() | st.sampled_from(["1", "sNaN", "2024-01-01T00:00Z"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.fixed_dictionaries(
            {"$type": st.sampled_from(TAGS.split()) | inner},
            optional={"value": inner, "zone": inner, "fold": inner},
        )
    ),
    max_leaves=12,
)


def exact(value):
    if isinstance(value, set | frozenset):
        return type(value), sorted(map(repr, value))
    if isinstance(value, dict):
        return [(repr(key), exact(item)) for key, item in value.items()]
    return (type(value), *map(exact, value)) if isinstance(value, list | tuple) else repr(value)


def tagged(tag, value, **more):
    return json.dumps({"$type": tag, "value": value, **more})


@examples
@given(values)
def test_values_come_back_exactly_through_valid_json(value):
    text = encode(value).encode()
    json.loads(text, parse_constant=pytest.fail)
    assert exact(decode(text, strict=True)) == exact(value)


@pytest.mark.tiers("wasm", "process", reason="the other tiers have the same runner")
def test_values_come_back_exactly_from_a_guest_and_through_a_tool(tier):
    def echo(value):
        return value

    with Sandbox(tools=[echo], tier=tier) as box:

        @examples
        @given(values)
        def check(value):
            result = box.run("given, echo(given)", inputs={"given": value})
            assert exact(result.value) == exact((value, value)), str(result)

        check()


@examples
@given(garbage)
def test_malformed_tags_never_raise_from_a_result(document):
    text = json.dumps(document)
    lenient = decode(text)
    try:
        strict = decode(text, strict=True)
    except ValueError:
        return
    assert repr(strict) == repr(lenient)


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (2**53 - 1, "9007199254740991"),
        (-(2**53), '{"$type":"int","value":"-9007199254740992"}'),
        ([1.0, -0.0, 1e22], "[1.0,-0.0,1e+22]"),
        (bytearray(b"a"), '{"$type":"bytes","value":"YQ=="}'),
        ({"$type": 1}, '{"$type":"dict","value":[["$type",1]]}'),
        (timedelta(seconds=-1), '{"$type":"timedelta","value":[-1,86399,0]}'),
        (collections.Counter("aa"), '{"a":2}'),
        ({enum.Enum("Key", {"A": "a"}, type=str).A: 1}, '{"a":1}'),
    ],
)
def test_the_wire_form(value, text):
    assert encode(value) == text


@examples
@given(values | st.dictionaries(any_text, st.lists(values, max_size=2), max_size=2))
def test_a_long_list_is_encoded_as_its_items_are(value):
    assert encode([0] * 300 + [value]) == f"[{'0,' * 300}{encode(value)}]"


def test_the_depth_limit_holds_in_a_long_list():
    value = []
    for _ in range(126):
        value = [value]
    assert decode(encode([value] * 300)) == [value] * 300
    with pytest.raises(ValueError, match="128"):
        encode([[value]] * 300)


def test_long_integers_are_hexadecimal():
    assert "0x" not in encode(10**4000 - 1)
    assert encode(-(10**4000)).startswith('{"$type":"int","value":"-0x')
    assert decode(encode(-(10**4000))) == -(10**4000)


@pytest.mark.parametrize(
    "text",
    [
        tagged("int", "9" * 1_000_000),
        tagged("int", "1_0"),
        tagged("int", "١"),
        tagged("float", "1.5"),
        tagged("bytes", "Y!Q=="),
        tagged("decimal", "1_000"),
        tagged("decimal", "1e" + "9" * 30),
        tagged("set", [[1]]),
        tagged("set", [1, True]),
        tagged("dict", [[{}, 1]]),
        tagged("dict", ["ab"]),
        tagged("timedelta", [10**12, 0, 0]),
        tagged("datetime", "+275760-09-13T00:00:00.000Z"),
        tagged("pickle", "gAQu"),
        '{"\\u0024type": []}',
    ],
    ids=lambda text: text[:40],
)
def test_a_malformed_value_is_opaque_in_a_result_and_an_error_in_an_argument(text):
    assert isinstance(decode(text), Opaque)
    with pytest.raises(ValueError, match=r"cannot be decoded|unknown"):
        decode(text, strict=True)


def test_an_absurd_plain_integer_is_not_converted():
    assert decode(f"[1,{'9' * 1_000_000}]") == [1, Opaque("<an integer of 1000000 digits>")]


def test_keys_with_one_hash_are_refused_before_a_table_is_built():
    colliding = [{"$type": "int", "value": str(n * (2**61 - 1))} for n in range(20_000)]
    assert "same hash" in repr(decode(tagged("set", colliding)))
    assert "same hash" in repr(decode(tagged("dict", [[key, 0] for key in colliding])))
    natural = {2**n for n in range(2000)} | {-1, -2}
    assert decode(encode(natural)) == natural


@pytest.mark.parametrize("zone", ["../../etc/passwd", "/etc/localtime", "Europe", "Asia/Tokyo", 1])
def test_a_zone_that_is_unknown_or_disagrees_leaves_the_offset(zone):
    moment = decode(tagged("datetime", "2024-01-01T00:00:00+01:00", zone=zone))
    assert repr(moment) == repr(datetime(2024, 1, 1, tzinfo=timezone(timedelta(hours=1))))


def test_only_the_part_that_cannot_cross_is_opaque():
    class Rude:
        def __repr__(self):
            raise RuntimeError

    value = [Decimal(1), range(2), Rude()]
    assert decode(encode(value, lenient=True)) == [1, Opaque("range(0, 2)"), Opaque("<Rude>")]
    with pytest.raises(TypeError, match="range"):
        encode(value)
    with pytest.raises(TypeError, match="time"):
        encode(time(tzinfo=ZoneInfo("Europe/Paris")))


def test_cycles_are_found_through_the_hook_but_sharing_is_no_cycle():
    class Node:
        pass

    node, shared = Node(), [1]
    node.next = node
    with pytest.raises(ValueError, match="cyclic Node"):
        encode(node, hook=lambda value: dict(vars(value)))
    assert encode([shared, shared]) == "[[1],[1]]"

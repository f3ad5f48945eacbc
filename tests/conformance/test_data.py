"""Data is never silently changed."""

import json
import math
import subprocess
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from support import run_script

import stockade

IN_BOTH = [
    None,
    True,
    2**53 - 1,
    2**53,
    -(2**200),
    0.1,
    -0.0,
    math.nan,
    math.inf,
    -math.inf,
    "a\0\n\u2028é😀",
    "\ud800",
    bytes(range(256)),
    {1, 2},
    {1: "a", 2: [b""]},
    {"$type": "bytes", "value": "AA=="},
    {"__proto__": {"x": 1}},
    datetime(2024, 2, 29, 1, 2, 3, 4000, timezone(timedelta(0))),
]
IN_PYTHON = [
    1.0,
    (1, ("a",)),
    frozenset({(1, 2)}),
    Decimal("1.10"),
    date(1, 1, 1),
    time(1, 2, 3, 4),
    timedelta(-1, 2, 3),
    datetime(2024, 1, 1, 0, 0, 0, 1),
    datetime(2024, 10, 27, 2, 30, fold=1, tzinfo=ZoneInfo("Europe/Paris")),
]


def cross_every_way(make_box, language, value):
    """As an input, a tool's argument, a tool's result, and the run's value."""
    seen = []

    def echo(value):
        seen.append(value)
        return value

    code = "await echo(value=given)" if language == "python" else "await echo({value: given})"
    result = make_box(tools=[echo]).run(code, language, inputs={"given": value})
    assert result.ok, str(result)
    json.dumps(result.to_dict(), allow_nan=False)
    return [*seen, result.tool_calls[0].arguments["value"], result.value]


@pytest.mark.parametrize("value", IN_BOTH, ids=lambda value: ascii(value)[:30])
def test_values_cross_exactly(make_box, guest, value):
    assert repr(cross_every_way(make_box, guest.language, value)) == repr([value] * 3)


@pytest.mark.parametrize("value", IN_PYTHON, ids=lambda value: ascii(value)[:30])
def test_python_values_cross_exactly(make_box, value):
    assert repr(cross_every_way(make_box, "python", value)) == repr([value] * 3)


def test_an_integer_of_any_size_crosses(make_box, guest):
    huge = -(7**20000)
    assert cross_every_way(make_box, guest.language, huge) == [huge] * 3


def test_a_cyclic_result_is_opaque(box, guest):
    value = guest.value(box, "a = []; a += [a, a]; a", "const a = []; a.push(a, a); a")
    assert isinstance(value, stockade.Opaque)


def test_another_type_is_opaque_with_its_repr(box, guest):
    value = guest.value(box, "def answer(): pass\nanswer", "function answer() {}; answer")
    assert isinstance(value, stockade.Opaque)
    assert "answer" in repr(value)


def test_what_cannot_cross_exactly_fails_clearly(make_box, guest):
    cyclic = []
    cyclic.append(cyclic)

    def give():
        return cyclic

    def take(value):
        pytest.fail("the tool ran")

    box = make_box(tools=[give, take])
    with pytest.raises(stockade.InvalidInput, match=r"'x'.*cyclic"):
        guest.run(box, "1", inputs={"x": cyclic})
    with pytest.raises(stockade.InvalidInput, match=r"'x'.*type object"):
        guest.run(box, "1", inputs={"x": [object()]})
    assert "cyclic" in guest.run(box, "await give()").error.message
    sent = guest.run(box, "a = []; a.append(a); await take(a)", "a = []; a.push(a); await take(a)")
    assert (sent.status, sent.tool_calls) == ("error", [])


def write_bytewise(guest, box, data, **options):
    return guest.run(
        box,
        "import os, time\nfor byte in data: os.write(1, bytes([byte])); time.sleep(0.01)",
        "for (const byte of data) { process.stdout.write(Uint8Array.of(byte));"
        " await new Promise(done => setTimeout(done, 10)); }",
        inputs={"data": data},
        **options,
    )


def test_odd_bytes_and_split_characters_survive_streaming(box, guest):
    data = "é😀\0\r\n".encode() + b"\xff|\xe2\x82"
    pieces = []
    result = write_bytewise(guest, box, data, on_output=lambda *piece: pieces.append(piece))
    assert result.stdout_bytes == data, str(result)
    assert {stream for stream, _ in pieces} == {"stdout"}
    assert "".join(text for _, text in pieces) == data.decode(errors="replace")
    assert result.stdout.startswith("é😀\0\r\n\ufffd|\ufffd")


def test_streams_stay_apart_and_in_order(box, guest):
    pieces = []
    result = guest.run(
        box,
        "import sys; print('a'); print('b', file=sys.stderr); print('c')",
        "console.log('a'); console.error('b'); console.log('c')",
        on_output=lambda stream, text: pieces.extend((stream, word) for word in text.split()),
    )
    # On Linux the streams are two pipes, so only each one's own order is kept.
    assert sorted(pieces, key=lambda piece: piece[0]) == [
        ("stderr", "b"),
        ("stdout", "a"),
        ("stdout", "c"),
    ]
    assert result.tier != "wasm" or [word for _, word in pieces] == ["a", "b", "c"]
    assert (result.stdout, result.stderr_bytes) == ("a\nc\n", b"b\n")


def test_output_past_the_limit_keeps_its_head_and_tail(make_box, guest):
    box = make_box({"limits": {"output": "1KiB"}})
    result = guest.run(
        box, "print('head' + 'x' * 10000 + 'tail')", "console.log(`head${'x'.repeat(1e4)}tail`)"
    )
    assert result.ok
    assert result.stdout.startswith("head")
    assert result.stdout.endswith("tail\n")
    assert result.dropped_bytes == 10009 - 1024


def test_printing_a_gigabyte_leaves_the_hosts_memory_flat(tier, guest):
    script = """
        import os, stockade, sys
        sys.path.insert(0, sys.argv[4])
        from support import descendants, memory_of
        def peak():
            return sum(memory_of(pid, "VmHWM") for pid in (os.getpid(), *descendants(os.getpid())))
        box = stockade.Sandbox(tier=sys.argv[1])
        box.run("1", sys.argv[2])
        before = peak()
        result = box.run(sys.argv[3], sys.argv[2], timeout=90, on_output=lambda *_: None)
        print(result.status, result.dropped_bytes, peak() - before)
    """
    code = guest.pick(
        "line = 'x' * 999_999\nfor _ in range(1000): print(line)",
        "const line = 'x'.repeat(999999); for (let i = 0; i < 1000; i++) console.log(line)",
    )
    folder = __file__.rpartition("/")[0]
    status, dropped, growth = run_script(script, tier, guest.language, code, folder).split()
    assert status == "ok"
    assert int(dropped) > 998_000_000
    assert int(growth) < 100_000_000


def test_output_that_looks_like_protocol_is_only_output(box, guest):
    text = '\x10\0\0\0\0\0\0\0{"id":1,"op":"call","status":"denied"}\n'
    result = guest.run(
        box, "print(text, end=''); 7", "process.stdout.write(text); 7", inputs={"text": text}
    )
    assert (result.status, result.stdout, result.value) == ("ok", text, 7)


def test_a_guest_cannot_drive_the_terminal_through_the_log_view(make_box, executable, tmp_path):
    def note(text: str):
        raise ValueError(text)

    log = tmp_path / "audit.jsonl"
    box = make_box({"audit": {"path": log}}, tools=[note])
    box.run("# \x1b[2J\x9b\x07\nopen('\\x1b[2J', 'w').close(); note('canary\\x1b]0;x\\x07\\r')")
    shown = subprocess.run([executable, "audit", "show", log], capture_output=True, check=True)
    assert b"canary" in shown.stdout
    assert not set(shown.stdout.decode()) & set("\x1b\x9b\x07\r")

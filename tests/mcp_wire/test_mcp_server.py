"""`stockade mcp`, a line at a time. tests/integrations drives it with the official client."""

import base64
import json
import os
import subprocess
import sys

import pytest

from tests.conformance.support import read_log

VERSION = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES = "io.modelcontextprotocol/clientCapabilities"
META = {VERSION: "2026-07-28", CAPABILITIES: {"elicitation": {}}}
YES = {"action": "accept", "content": {"approve": True}}
TOOLS = """
import os
def pay(amount: int, memo: str = "") -> str:
    print("a tool's own chatter")
    return "paid"
def crash() -> None:
    os._exit(1)
"""
POLICY = '[tools.pay]\napproval = { amount = ">5" }\n[tools.crash]'


class Wire:
    def __init__(self, process):
        self.process = process

    def write(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def send(self, **message):
        self.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    def read(self):
        return json.loads(self.process.stdout.readline())

    def ask(self, method, **params):
        self.send(id=1, method=method, params={"_meta": META, **params})
        return self.read()

    def call(self, name, **arguments):
        result = self.ask("tools/call", name=name, arguments=arguments)["result"]
        return result["isError"], result["content"][0]["text"]

    def run(self, code, **params):
        answer = self.ask("tools/call", name="run_code", arguments={"code": code}, **params)
        return answer.get("result") or answer["error"]


@pytest.fixture
def wire(executable, tmp_path):
    (tmp_path / "tools.py").write_text(TOOLS)
    (tmp_path / "policy.toml").write_text(POLICY)
    with subprocess.Popen(
        [executable, "mcp", "--policy", "policy.toml", "--tools", "tools.py"],
        cwd=tmp_path,
        env={**os.environ, "XDG_STATE_HOME": tmp_path, "STOCKADE_PYTHON": sys.executable},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as process:
        yield Wire(process)
        process.kill()


def logged(tmp_path, event):
    return [one for one in read_log(tmp_path / "stockade/mcp.jsonl") if one["event"] == event]


@pytest.mark.parametrize(
    ("line", "code", "number"),
    [
        (b"not JSON", -32700, None),
        (b'{"jsonrpc": "2.0", "id": 7, "method": "\xff"}', -32700, 7),
        (b'{"method": "ping", "method": "ping", "id": "a", "jsonrpc": "2.0"}', -32700, "a"),
        (b"[" * 100_000, -32700, None),
        (b'[{"jsonrpc": "2.0", "id": 7, "method": "ping"}]', -32600, None),
        (b'{"id": 7, "method": "ping"}', -32600, 7),
        (b'{"jsonrpc": "2.0", "id": {}, "method": "ping"}', -32600, None),
        (b'{"jsonrpc": "2.0", "id": 7, "method": 5}', -32600, 7),
        (b'{"jsonrpc": "2.0", "id": 7, "method": "tools/list", "params": 3}', -32602, 7),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_malformed_message_gets_an_error_and_the_server_goes_on(wire, line, code, number):
    wire.write(line + b"\r\n\n")
    answer = wire.read()
    assert (answer["error"]["code"], answer.get("id", "none")) == (code, number or "none")
    assert wire.call("run_code", code="6 * 7") == (False, "42")


def test_an_oversize_message_gets_an_error_and_the_server_goes_on(wire):
    wire.send(method="tools/call", params={"arguments": {"code": "#" * (65 << 20)}}, id=7)
    answer = wire.read()
    assert (answer["id"], answer["error"]["code"]) == (7, -32600)
    assert "64MiB" in answer["error"]["message"]
    assert wire.call("run_code", code="6 * 7") == (False, "42")


def test_what_is_unknown_is_refused(wire):
    assert wire.ask("resources/list")["error"]["code"] == -32601
    assert 'did you mean "run_code"' in wire.ask("tools/call", name="runcode")["error"]["message"]
    error = wire.ask("tools/list", _meta={**META, VERSION: "2099-01-01"})["error"]
    assert (error["code"], error["data"]["supported"]) == (-32022, ["2026-07-28", "2025-11-25"])


@pytest.mark.parametrize(("asked", "given"), [("2025-06-18",) * 2, ("2099-01-01", "2025-11-25")])
def test_a_handshake_agrees_on_a_version(wire, asked, given):
    assert (
        wire.ask("initialize", _meta={}, protocolVersion=asked)["result"]["protocolVersion"]
        == given
    )
    assert wire.ask("ping", _meta={})["result"] == {}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "code"),
        ({"code": 1}, "code"),
        ({"code": "1", "language": "cobol"}, "unknown language"),
        ({"code": "1", "timeout": -1}, "above zero"),
        ({"code": "1", "lang": "js"}, "lang"),
    ],
)
def test_the_model_is_told_of_its_bad_arguments(wire, arguments, cause):
    failed, text = wire.call("run_code", **arguments)
    assert failed
    assert cause in text


def test_aliases_and_nulls_are_taken(wire):
    assert wire.call("run_code", code="[1].length", language="JS", timeout=None) == (False, "1")


def test_nothing_printed_reaches_the_stream_as_a_message(wire):
    fake = '{"jsonrpc": "2.0", "id": 1, "result": {}}'
    code = f"import sys; print({fake!r}, flush=True); sys.stdout.buffer.write(b'\\xff\\0'); pay(1)"
    assert wire.call("run_code", code=code) == (False, f'{fake}\n\ufffd\0\n"paid"')


def test_files_round_trip_and_long_texts_come_in_parts(wire):
    text = "a" + "é" * 40_000
    assert wire.call("write_file", path="a/b/c.txt", content=text)[0] is False
    assert wire.call("list_files") == (False, "a/\n")
    first, note = wire.call("read_file", path="/workspace/a/b/c.txt")[1].split("\n")
    offset = int(note.split()[-1].rstrip("]"))
    assert first + wire.call("read_file", path="a/b/c.txt", offset=float(offset))[1] == text

    data = base64.b64encode(bytes(3 << 20)).decode()
    wire.call("write_file", path="zeros", content=data, encoding="base64")
    assert wire.call("run_code", code="open('zeros', 'rb').read().count(0)")[1] == str(3 << 20)


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("read_file", {"path": "absent"}, "/workspace/absent: No such file"),
        ("read_file", {"path": "."}, "folder"),
        ("read_file", {"path": "binary"}, "no text"),
        ("list_files", {"path": "binary"}, "Not a directory"),
        ("write_file", {"path": "binary/x", "content": ""}, "Not a directory"),
        ("write_file", {"path": "/etc/x", "content": ""}, "/etc"),
        ("write_file", {"path": "binary", "content": "?", "encoding": "base64"}, "not Base64"),
    ],
)
def test_a_file_tools_failure_names_the_cause(wire, name, arguments, cause):
    wire.call("write_file", path="binary", content="\0")
    failed, text = wire.call(name, **arguments)
    assert failed
    assert cause in text


def test_reset_clears_variables_and_files(wire):
    assert "[files written: /workspace/f]" in wire.call("run_code", code="x = open('f', 'w')")[1]
    assert wire.call("reset")[0] is False
    assert "NameError" in wire.call("run_code", code="x")[1]
    assert wire.call("list_files")[1] == "[the folder is empty]"


def test_an_approvals_state_works_once_and_only_for_its_call(wire, tmp_path):
    asked = wire.run("pay(1); pay(9)")
    (key,) = asked["inputRequests"]
    answer = {"requestState": asked["requestState"], "inputResponses": {key: YES}}
    assert wire.run("pay(99)", **answer)["code"] == -32602
    again = wire.run("pay(1); pay(9)", requestState=asked["requestState"])
    assert again["inputRequests"] == asked["inputRequests"]
    assert wire.run("pay(1); pay(9)", **answer)["code"] == -32602
    answer["requestState"] = again["requestState"]
    assert wire.run("pay(1); pay(9)", **answer)["content"][0]["text"] == '"paid"'
    assert wire.run("pay(1); pay(9)", **answer)["code"] == -32602
    assert [one["arguments"]["amount"] for one in logged(tmp_path, "tool.call")] == [1, 9]


def test_a_long_argument_hides_no_other_from_the_approver(wire):
    (question,) = wire.run("pay(memo='a' + ' ' * 17000, amount=9500)")["inputRequests"].values()
    assert 'bytes is shown) {"amount":9500,"memo":"a ' in question["params"]["message"][:120]


@pytest.mark.parametrize(
    ("code", "text"),
    [("(1, 2**70)", f"[1,{2**70}]"), ("range(3)", "range(0, 3)"), ("b''", '"bytes"')],
)
def test_a_value_is_shown_plainly_where_that_loses_nothing(wire, code, text):
    assert text in wire.call("run_code", code=code)[1][: len(text) + 9]


@pytest.mark.parametrize(
    "no",
    [{"action": "accept"}, {**YES, "action": "decline"}, {**YES, "content": {"approve": 1}}, 1],
)
def test_only_a_clear_yes_approves(wire, no):
    asked = wire.run("pay(9)")
    answers = dict.fromkeys(asked["inputRequests"], no)
    result = wire.run("pay(9)", requestState=asked["requestState"], inputResponses=answers)
    assert "which was refused" in result["content"][0]["text"]


def test_a_cancelled_call_gets_no_answer(wire, tmp_path):
    params = {
        "name": "run_code",
        "arguments": {"code": "x = 5\nprint('in', flush=True)\nwhile x: pass"},
    }
    wire.send(
        id="slow", method="tools/call", params={**params, "_meta": {**META, "progressToken": 0}}
    )
    while wire.read()["params"].get("message") != "in":
        pass
    wire.send(method="notifications/cancelled", params={"requestId": "slow"})
    wire.send(
        id=2, method="tools/call", params={**params, "arguments": {"code": "x"}, "_meta": META}
    )
    while "id" not in (answer := wire.read()):
        pass
    assert (answer["id"], answer["result"]["content"][0]["text"]) == (2, "5")
    assert [one["status"] for one in logged(tmp_path, "run.end")] == ["cancelled", "ok"]


def test_code_still_runs_after_the_tools_process_has_died(wire):
    assert wire.call("run_code", code="crash()")[0] is True
    assert "ToolError" in wire.call("run_code", code="pay(1)")[1]
    assert wire.call("run_code", code="1") == (False, "1")


def test_the_end_of_its_input_ends_it_in_order(wire, tmp_path):
    wire.run("1")
    wire.send(
        id=1,
        method="tools/call",
        params={"name": "run_code", "arguments": {"code": "while 1: 1"}, "_meta": META},
    )
    wire.process.stdin.close()
    assert wire.process.wait(20) == 0
    assert len(logged(tmp_path, "sandbox.close")) == 1
    assert (tmp_path / "stockade").stat().st_mode & 0o777 == 0o700


def test_without_a_place_for_the_log_it_does_not_start(executable):
    done = subprocess.run([executable, "mcp"], env={}, input=b"", capture_output=True)
    assert (done.returncode, done.stdout, b"--audit" in done.stderr) == (125, b"", True)

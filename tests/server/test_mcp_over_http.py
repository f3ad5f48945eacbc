"""What the official client never sends. tests/integrations has that client."""

import json
from contextlib import closing

import pytest

from tests.serving import wait_until

VERSION = "2026-07-28"
META = {
    "io.modelcontextprotocol/protocolVersion": VERSION,
    "io.modelcontextprotocol/clientCapabilities": {},
}
HEADERS = {"MCP-Protocol-Version": VERSION, "Mcp-Method": "tools/call", "Mcp-Name": "run_code"}


def run_code(code, meta=META):
    params = {"name": "run_code", "arguments": {"code": code}, "_meta": meta}
    return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}


def text_of(reply):
    assert reply.json["id"] == 1
    return reply.json["result"]["content"][0]["text"]


def test_the_path_names_a_stateless_clients_sandbox(server):
    server("POST", "/box/one/mcp", run_code("x = 1"), headers=HEADERS)
    assert text_of(server("POST", "/box/one/mcp", run_code("x"), headers=HEADERS)) == "1"
    assert "NameError" in text_of(server("POST", "/box/two/mcp", run_code("x"), headers=HEADERS))


def test_clients_that_use_the_same_id_get_their_own_answers(server, background):
    replies = [
        background(server, "POST", "/mcp", run_code(str(n)), headers=HEADERS) for n in range(20)
    ]
    assert [text_of(reply.result()) for reply in replies] == [str(n) for n in range(20)]


@pytest.mark.parametrize("name", HEADERS)
@pytest.mark.parametrize("value", [None, "other"])
def test_the_headers_must_repeat_the_body(server, name, value):
    headers = {key: text for key, text in {**HEADERS, name: value}.items() if text}
    reply = server("POST", "/mcp", run_code("1"), headers=headers)
    assert (reply.status, reply.json["error"]["code"]) == (400, -32020)


def test_faults_have_the_statuses_of_the_specification(server):
    def fault(message, **headers):
        reply = server("POST", "/mcp", message, headers={**HEADERS, **headers})
        return reply.status, reply.json["error"]["code"]

    later = {**META, "io.modelcontextprotocol/protocolVersion": "2099-01-01"}
    assert fault(run_code("1", later), **{"MCP-Protocol-Version": "2099-01-01"}) == (400, -32022)
    assert fault({**run_code("1"), "method": "other"}, **{"Mcp-Method": "other"}) == (404, -32601)
    assert fault("{") == (400, -32700)
    assert fault([run_code("1")]) == (400, -32600)
    assert server("GET", "/mcp").status == 405


def test_a_session_has_a_sandbox_until_it_is_deleted(serve):
    server = serve()
    hello = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"capabilities": {}}}
    session = {"Mcp-Session-Id": server("POST", "/mcp", hello).headers["Mcp-Session-Id"]}
    assert text_of(server("POST", "/mcp", run_code("1", {}), headers=session)) == "1"
    assert server("POST", "/mcp", run_code("1", {})).status == 400
    assert server("DELETE", "/mcp", headers=session).status == 204
    assert server("POST", "/mcp", run_code("1", {}), headers=session).status == 404
    assert server.sandboxes() == []


def test_closing_the_stream_cancels_the_run(serve):
    server = serve()
    with closing(server.connection()) as connection:
        message = run_code("while True: pass", {**META, "progressToken": "mine"})
        server.send(connection, "POST", "/mcp", message, headers=HEADERS)
        with connection.getresponse() as stream:
            assert stream.headers["Content-Type"] == "text/event-stream"
            assert b'"progressToken":"mine"' in stream.readline() + stream.readline()
    wait_until(lambda: server.log()[-1].get("status") == "cancelled", 10)


@pytest.mark.slow
def test_a_long_runs_reply_begins_before_it_ends(serve):
    server = serve()
    with closing(server.connection()) as connection:
        message = run_code("import time; time.sleep(25); 7")
        server.send(connection, "POST", "/mcp", message, headers=HEADERS)
        with connection.getresponse() as reply:
            assert "run.end" not in [record["event"] for record in server.log()]
            assert reply.headers["Content-Type"] == "application/json"
            assert json.load(reply)["result"]["content"][0]["text"] == "7"

"""The native API, as a client without the SDK uses it."""

import gzip
import hashlib
import random
from contextlib import closing

import pytest

import stockade
from tests.serving import Reply, wait_until


def test_a_run_gives_what_the_sdk_gives(server):
    code = "print(input()); (n + 2**70, b'x')"
    remote = server.run(code, inputs={"n": 1}, stdin="hi\n")
    local = stockade.run(code, inputs={"n": 1}, stdin="hi\n").to_dict()
    assert {**remote, "usage": None} == {**local, "usage": None}
    assert remote["value"]["value"][0] == {"$type": "int", "value": str(2**70 + 1)}


@pytest.mark.parametrize(
    ("code", "status"),
    [("1 / 0", "error"), ("while True: pass", "timeout"), ("'x' * 2**30", "limit")],
)
def test_a_guests_failure_is_a_result(server, code, status):
    assert server.run(code, timeout=1)["status"] == status


def test_each_run_is_fresh_and_its_id_leads_to_the_log(server):
    reply = server("POST", "/v1/run", {"code": "x = 1; open('f', 'w')"})
    assert server.run("import os; 'x' in globals(), os.listdir()")["value"]["value"] == [False, []]
    own = [one for one in server.log() if one["sandbox"] == reply.headers["Stockade-Sandbox"]]
    assert [one["event"] for one in own if one["event"] != "file"] == [
        *("sandbox.open", "run.start", "run.end", "sandbox.close")
    ]
    assert own[0]["tenant"] == "default"


def test_a_sandbox_keeps_its_state_until_reset_or_closed(server):
    box = server.open()
    server("POST", f"{box}/run", {"code": "x = 41"})
    assert server("POST", f"{box}/run", {"code": "x + 1"}).json["value"] == 42
    assert "30s" in server("GET", f"{box}/prompt?language=js").json["prompt"]
    assert server("POST", f"{box}/reset").status == 204
    assert server("POST", f"{box}/run", {"code": "x"}).json["error"]["type"] == "NameError"
    assert server("GET", box).json["runs"] == 3
    assert server("GET", f"{box}/events").json["events"][0]["event"] == "sandbox.open"
    assert server("DELETE", box).status == 204
    assert server("POST", f"{box}/run", {"code": "1"}).status == 404


def test_files_stream_both_ways_beyond_the_body_limit(serve):
    server = serve("--quota", "body=1MB")
    box, data = server.open(), random.Random(1).randbytes(5_000_000)
    pieces = (data[at : at + 70_000] for at in range(0, len(data), 70_000))
    assert server("PUT", f"{box}/files?path=a%20b/c.bin", pieces).status == 204
    digest = "import hashlib; hashlib.md5(open('a b/c.bin', 'rb').read()).hexdigest()"
    assert (
        server("POST", f"{box}/run", {"code": digest}).json["value"]
        == hashlib.md5(data).hexdigest()
    )
    got = server("GET", f"{box}/files?path=/workspace/a+b/c.bin")
    assert (got.body == data, got.headers["Content-Type"]) == (True, "application/octet-stream")
    assert server("GET", f"{box}/list").json["entries"] == [{"name": "a b", "type": "directory"}]
    assert server("DELETE", f"{box}/files?path=a%20b").status == 204
    assert server("GET", f"{box}/files?path=a%20b/c.bin").status == 404


def test_a_packed_upload_is_held_to_the_disk_limit(server):
    box, packed = server.open(policy={"limits": {"disk": "1MiB"}}), {"Content-Encoding": "gzip"}
    assert (
        server("PUT", f"{box}/files?path=f", gzip.compress(b"small"), headers=packed).status == 204
    )
    assert server("GET", f"{box}/files?path=f").body == b"small"
    assert (
        server("PUT", f"{box}/files?path=f", gzip.compress(bytes(9 << 20)), headers=packed).status
        == 507
    )
    assert server("PUT", f"{box}/files?path=f", b"not gzip", headers=packed).status == 400


@pytest.mark.parametrize(("action", "status"), [("cancel", "cancelled"), ("kill", "killed")])
def test_a_run_is_ended_from_another_connection(server, background, action, status):
    box = server.open()
    running = background(server, "POST", f"{box}/run", {"code": "while True: pass"})
    wait_until(lambda: server("GET", box).json["state"] == "running")
    assert server("GET", box).json["code"] == "while True: pass"
    assert server("POST", f"{box}/{action}").status == 204
    assert running.result().json["status"] == status


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({}, 'needs "code"'),
        ({"code": 1}, '"code" must be a string'),
        ({"code": "1", "timeuot": 1}, 'did you mean "timeout"'),
        ({"code": "1", "timeout": 0}, "above zero"),
        ({"code": "1", "timeout": "5s"}, "number of seconds"),
        ({"code": "1", "language": "cobol"}, "cobol"),
        ({"code": "1", "inputs": []}, '"inputs" must be an object'),
        ({"code": "1", "policy": {"limit": {}}}, 'did you mean "limits"'),
        ({"code": "1", "tier": "wasn"}, 'did you mean "wasm"'),
        ([], "JSON object"),
        ('{"code": "1", "code": "2"}', "not JSON"),
        (b"\xff", "not JSON"),
    ],
)
def test_a_bad_request_is_told_what_is_wrong(server, body, words):
    reply = server("POST", "/v1/run", body)
    assert (reply.status, words in reply.why) == (400, True), reply.body


def test_unknown_routes_and_methods_are_told_apart(server):
    assert server("GET", "/v1/nothing").status == 404
    refused = server("PUT", "/v1/sandboxes")
    assert (refused.status, refused.headers["Allow"]) == (405, "POST, GET")


def test_one_connection_serves_many_requests(server):
    with closing(server.connection()) as connection:
        for number in range(3):
            server.send(connection, "POST", "/v1/run", {"code": f"{number}"})
            own = connection.sock
            assert (Reply(connection.getresponse()).json["value"], connection.sock) == (number, own)


def test_the_health_check_fails_with_the_log(serve):
    server = serve()
    assert server("GET", "/health", key=None).json == {"status": "ok"}
    log = server.folder / "stockade/serve.jsonl"
    log.unlink()
    log.mkdir()
    wait_until(lambda: server("GET", "/health", key=None).status == 503)
    assert server("GET", "/health", key=None).json == {"status": "failing", "code": "audit"}
    assert server("POST", "/v1/run", {"code": "1"}).json["error"]["code"] == "audit"


def test_failures_stay_in_the_timeline_when_it_is_crowded(serve):
    server = serve()
    server.run("x = '" + "x" * 10_000 + "'; 1 / 0")
    assert "x" * 100 in server("GET", "/v1/events").json["events"][2]["record"]["cut"]
    for _ in range(60):
        server.run("1")
    assert "ZeroDivisionError" not in server("GET", "/v1/events").body.decode()
    (problem,) = server("GET", "/v1/events?only=problems").json["events"]
    assert problem["record"]["error"]["type"] == "ZeroDivisionError"
    assert server.metric('stockade_runs_total{tenant="default",status="ok"}') == 60


def test_a_fork_is_a_sandbox_of_its_own_within_the_quota(serve):
    server = serve("--quota=sandboxes=2")
    box = server.open()
    server("POST", f"{box}/run", {"code": "x = 1"})
    child = f"/v1/sandboxes/{server('POST', f'{box}/fork').json['id']}"
    assert server("POST", f"{box}/fork").status == 429
    server("DELETE", box)
    assert server("POST", f"{child}/run", {"code": "x"}).json["value"] == 1

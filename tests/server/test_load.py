"""The queue, quotas, expiry and the drain."""

import signal
import threading
from contextlib import closing

import pytest

import stockade
from tests.serving import Reply, wait_until

# A call waits for the operator, so a run lasts just as long as the test wants.
HELD = {"policy": {"tools": {"hold": {"approval": True}}}, "tools": "def hold(): return 'released'"}


def release(server):
    question = wait_until(server.approvals)[0]
    server("POST", f"/v1/approvals/{question['sandbox']}/{question['call']}", {"approved": True})


def test_runs_queue_off_the_clock_and_beyond_the_queue_are_refused(serve, background):
    server = serve("--quota=runs=1", "--quota=queue=1", **HELD)
    box = server.sandbox()
    first = background(server.run, "hold()")
    wait_until(server.approvals)
    second = background(server.run, "2", timeout=0.5)
    wait_until(lambda: server.metric("stockade_runs_queued") == 1)

    refused = server("POST", "/v1/run", {"code": "3"})
    assert (refused.status, refused.headers["Retry-After"]) == (429, "1")
    assert server("POST", "/run_code", {"code": "3", "language": "python"}).status == 429
    with pytest.raises(stockade.ServerBusy, match="queue of 1 runs is full"):
        box.run("3")
    assert server("GET", "/health").status == 200
    threading.Event().wait(0.6)

    release(server)
    assert (first.result()["value"], second.result()["value"]) == ("released", 2)
    assert box.run("3").value == 3
    assert server.metric("stockade_runs_refused_total") == 3


def test_a_run_that_waits_too_long_is_refused(serve, background):
    server = serve("--quota=runs=1", "--quota=queue_time=100ms", **HELD)
    background(server.run, "hold()")
    wait_until(server.approvals)
    refused = server("POST", "/v1/run", {"code": "1"})
    assert (refused.status, "waited for 100ms" in refused.why) == (429, True)


def test_a_queued_run_can_be_cancelled_or_abandoned(serve, background):
    server = serve("--quota=runs=1", **HELD)
    background(server.run, "hold()")
    wait_until(server.approvals)
    with server.sandbox() as box, closing(server.connection()) as connection:
        queued = background(box.run, "'never'")
        server.send(connection, "POST", "/v1/run", {"code": "'never'"})
        wait_until(lambda: server.metric("stockade_runs_queued") == 2)
        box.cancel()
        assert queued.result().status == "cancelled"
    wait_until(lambda: server.metric("stockade_runs_queued") == 0)
    release(server)
    assert server.run("1")["ok"] and "never" not in str(server.log())


def test_runs_that_wait_for_a_tool_leave_the_cpus_to_others(serve, background):
    server, meeting = serve("--jobs=1"), threading.Barrier(8, timeout=30)
    tools = [stockade.Tool(lambda: meeting.wait(), name="meet")]
    runs = [
        background(stockade.run, "meet()", tools=tools, url=server.url, api_key=server.key)
        for _ in range(8)
    ]
    assert sorted(run.result().value for run in runs) == list(range(8))


def test_256_clients_each_get_their_own_answer(serve, background):
    server = serve()

    def client(number):
        return [
            server.run("n * n + turn", inputs={"n": number, "turn": turn})["value"]
            for turn in range(3)
        ]

    answers = [background(client, number) for number in range(256)]
    assert [one.result() for one in answers] == [
        [n * n + turn for turn in range(3)] for n in range(256)
    ]
    assert server.metric("stockade_sandboxes") == 0


def test_an_idle_sandbox_expires_and_a_busy_one_does_not(serve):
    server = serve("--quota=idle=1s")
    idle, plain = server.sandbox(), server.open()
    with server.sandbox() as busy:
        assert busy.run("import time; time.sleep(2.5); 1").value == 1
    assert server("GET", plain).status == 404
    with pytest.raises(stockade.StockadeError, match="closed: it was idle for 1s"):
        idle.run("1")
    assert server.metric("stockade_sandboxes") == 0


def test_no_sandbox_outlasts_its_lifetime(serve):
    result = serve("--quota=lifetime=1s").run("import time; time.sleep(20)")
    assert (result["status"], "age limit of 1s" in result["error"]["message"]) == (
        "cancelled",
        True,
    )


def test_a_drain_finishes_what_has_begun_and_refuses_the_rest(serve, background):
    server = serve("--quota=runs=1", **HELD)
    box = server.sandbox()
    running = background(box.run, "hold()")
    wait_until(server.approvals)
    queued = background(server.run, "2")
    wait_until(lambda: server.metric("stockade_runs_queued") == 1)

    server.process.send_signal(signal.SIGTERM)
    wait_until(lambda: server("GET", "/health").json == {"status": "stopping"})
    refused = server("POST", "/v1/run", {"code": "3"})
    assert (refused.status, refused.headers["Retry-After"]) == (503, "1")
    with pytest.raises(stockade.ServerBusy, match="stopping"):
        server.sandbox()

    release(server)
    assert (running.result().value, queued.result()["value"]) == ("released", 2)
    assert server.process.wait(30) == 0
    events = [one["event"] for one in server.log()]
    assert events.count("sandbox.open") == events.count("sandbox.close") == 2


def test_a_drain_ends_at_its_limit_and_says_so(serve):
    server = serve("--drain=200ms")
    with closing(server.connection()) as connection:
        server.send(connection, "POST", "/v1/run", {"code": "while True: pass"})
        wait_until(lambda: server.metric("stockade_runs_running") == 1)
        server.process.send_signal(signal.SIGTERM)
        result = Reply(connection.getresponse()).json
    assert (result["status"], "server has stopped" in result["error"]["message"]) == (
        "cancelled",
        True,
    )
    assert server.process.wait(30) == 0


def test_the_server_stops_with_the_process_of_its_tools(serve):
    server = serve("--drain=100ms", tools="import os\ndef crash(): os._exit(3)")
    assert server.run("crash()")["tool_calls"][0]["outcome"] == "unknown"
    assert server.process.wait(30) == 125


def test_a_tenants_first_run_does_not_wait_for_anothers(serve, background):
    tenants = {"tenants": {name: {"key": f"key-of-{name}"} for name in "ab"}}
    policy = {"tiers": ["wasm"], "limits": {"timeout": "10min"}}
    server = serve("--jobs=1", policy=policy, tenants=tenants)
    for _ in range(6):
        background(server.run, "while True: pass", key="key-of-a")
    wait_until(lambda: any(one["state"] == "running" for one in server.sandboxes()))
    assert server.run("1", key="key-of-b")["ok"]


def test_a_session_forgets_the_sandboxes_that_the_server_has_closed(serve):
    server = serve()
    boxes = []
    for _ in range(40):
        boxes.append(server.sandbox())
        server("DELETE", f"/v1/sandboxes/{server.sandboxes()[0]['id']}")
    for box in (boxes[0], boxes[-1]):
        with pytest.raises(stockade.StockadeError, match="closed"):
            box.run("1")
    assert server.sandbox().run("1").ok

"""Oversize, slow, malformed and vanishing clients."""

import json
import os
import socket
import struct
from contextlib import closing, suppress

import pytest

import stockade
from stockade._websocket import FrameReader, write_frame
from stockade._wire import pack
from tests.serving import KEY, wait_until

LOGIN = f"Host: localhost\r\nAuthorization: Bearer {KEY}\r\n".encode()
POST = b"POST /v1/run HTTP/1.1\r\n" + LOGIN


def read_to_end(connection):
    with connection, connection.makefile("rb") as received:
        return received.read()


def exchange(server, data):
    connection = server.socket()
    connection.sendall(data)
    return read_to_end(connection)


def open_session(server):
    connection = server.socket()
    connection.sendall(
        b"GET /v1/session HTTP/1.1\r\n" + LOGIN + b"Upgrade: websocket\r\nConnection: Upgrade\r\n"
        b"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Protocol: stockade.v1\r\n"
        b"Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n"
    )
    assert b"Sec-WebSocket-Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=" in connection.recv(4096)
    return connection


@pytest.mark.parametrize(
    "data",
    [
        b"hello\r\n\r\n",
        b"\x16\x03\x01\x02\x00\x01",
        b"GET / HTTP/1.1\r\n\r\n",
        b"GET / HTTP/1.1\nHost: localhost\n\n",
        b"GET http://localhost/ HTTP/1.1\r\n" + LOGIN + b"\r\n",
        POST + b"Host: localhost\r\n\r\n",
        POST + b"X: " + b"x" * 70_000 + b"\r\n\r\n",
        POST + b"Content-Length: -1\r\n\r\n",
        POST + b"Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n",
        POST + b"Transfer-Encoding: chunked\r\n\r\nzz\r\n",
    ],
    ids=range(10),
)
def test_malformed_http_is_refused_and_the_connection_closed(server, data):
    head, _, body = exchange(server, data).partition(b"\r\n\r\n")
    assert head.startswith(b"HTTP/1.1 400 ") and "malformed" in json.loads(body)["error"]["message"]


def test_an_oversize_body_is_refused_before_it_is_sent(serve):
    server = serve("--quota=body=10kB")
    reply = exchange(server, POST + b"Expect: 100-continue\r\nContent-Length: 10001\r\n\r\n")
    assert reply.startswith(b"HTTP/1.1 413 ") and b"limit of 10kB" in reply.replace(b"KB", b"kB")
    assert server("POST", "/v1/run", (b" " * 1000 for _ in range(2000))).status == 413
    assert server("POST", "/v1/run", b'{"code": "1"}'.ljust(10_000)).status == 200


def test_a_client_that_expects_an_invitation_gets_one(server):
    with server.socket() as connection:
        connection.sendall(POST + b"Expect: 100-continue\r\nContent-Length: 12\r\n\r\n")
        assert connection.recv(99) == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.sendall(b'{"code":"7"}')
        assert b'"value":7' in connection.recv(9999)


def test_pipelined_requests_are_answered_in_order(server):
    requests = [POST + b'Content-Length: 12\r\n\r\n{"code":"%d"}' % number for number in (1, 2)]
    replies = exchange(server, b"".join(requests) + b"GET /health HTTP/1.0\r\n" + LOGIN + b"\r\n")
    assert 0 < replies.index(b'"value":1') < replies.index(b'"value":2') < replies.rindex(b'"ok"}')


def test_slow_clients_are_cut_off_and_hold_nobody_up(serve):
    server = serve()
    before = len(os.listdir(f"/proc/{server.process.pid}/fd"))
    starts = [b"", POST, POST + b"Content-Length: 100\r\n\r\n{"] * 100
    connections = [server.socket() for _ in starts]
    for connection, start in zip(connections, starts, strict=True):
        connection.sendall(start)
    assert server("GET", "/health").status == 200
    replies = [read_to_end(connection)[:13] for connection in connections]
    assert replies == [b"", b"HTTP/1.1 408 ", b"HTTP/1.1 408 "] * 100
    wait_until(lambda: len(os.listdir(f"/proc/{server.process.pid}/fd")) <= before)


@pytest.mark.parametrize("abruptly", [False, True])
def test_a_dropped_connection_cancels_its_run(serve, abruptly):
    server = serve()
    box = server.open()
    for path in ("/v1/run", f"{box}/run"):
        with closing(server.connection()) as connection:
            server.send(connection, "POST", path, {"code": "x = 1\nwhile True: pass"})
            wait_until(lambda: any(one["state"] == "running" for one in server.sandboxes()))
            if abruptly:
                connection.sock.setsockopt(
                    socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
                )
        wait_until(lambda: [one["state"] for one in server.sandboxes()] == ["idle"], 10)
    assert [one["status"] for one in server.log() if one["event"] == "run.end"] == ["cancelled"] * 2
    assert server.metric("stockade_runs_running") == 0


def test_dropped_transfers_leave_no_file_open(serve, tmp_path):
    (tmp_path / "big").write_bytes(bytes(30_000_000))
    server = serve("--mount", f"{tmp_path}:/data:rw")
    box = server.open().encode()
    descriptors = f"/proc/{server.process.pid}/fd"
    for request in (b"GET %b/files?path=/data/big", b"PUT %b/files?path=/data/new") * 10:
        with server.socket() as connection:
            length = b"Content-Length: 99\r\n\r\nx" if request.startswith(b"PUT") else b"\r\n"
            connection.sendall(request % box + b" HTTP/1.1\r\n" + LOGIN + length)
            server("GET", "/health")

    def open_files():
        with suppress(FileNotFoundError):
            paths = [os.readlink(f"{descriptors}/{name}") for name in os.listdir(descriptors)]
            return [path for path in paths if path.startswith(f"{tmp_path}/")]

    wait_until(lambda: open_files() == [])


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"\x82\x01x", "not masked"),
        (write_frame(b"text", 1), "only binary"),
        (write_frame(bytes(200), 9), "control frame is too long"),
        (write_frame(struct.pack("<II", 2, 65 << 20)), "body over"),
        (write_frame(pack("{")), "JSON"),
        (write_frame(pack('{"op":"run"}')), "an id of its own"),
    ],
    ids=range(6),
)
def test_a_session_that_breaks_the_rules_is_told_why_and_loses_its_sandboxes(serve, data, words):
    server = serve()
    connection = open_session(server)
    connection.sendall(write_frame(pack('{"id":1,"op":"open","sandbox":1}', b"{}")))
    wait_until(server.sandboxes)
    connection.sendall(data)
    frames = FrameReader()
    frames.feed(read_to_end(connection), bytearray(), bytearray())
    assert words in frames.reason
    assert server.sandboxes() == []


def test_a_session_takes_frames_in_any_pieces_and_requests_before_its_answers(server):
    opening = pack('{"id":1,"op":"open","sandbox":1}', b"{}")
    run = pack('{"id":2,"op":"run","sandbox":1,"language":"js","code_size":3}', b"6*7")
    data, frames = bytearray(), FrameReader()
    with open_session(server) as connection:
        for byte in write_frame(opening[:5]) + write_frame(b"hi", 9):
            connection.sendall(bytes([byte]))
        assert connection.recv(99) == b"\x8a\x02hi"
        connection.sendall(write_frame(opening[5:] + run))
        while b'"value":42' not in data:
            frames.feed(connection.recv(9999), data, bytearray())
            assert frames.reason is None
    wait_until(lambda: server.sandboxes() == [])


def test_the_sdk_keeps_its_session_within_the_servers_limit(serve):
    server = serve("--quota=body=1MiB")
    with server.sandbox(tools=[stockade.Tool(lambda: "x" * (2 << 20), name="big")]) as box:
        with pytest.raises(stockade.InvalidInput, match="the limit is 1 MiB"):
            box.run("1", stdin=bytes(2 << 20))
        assert "the limit is 1 MiB" in box.run("big()").error.message
        box.files.write("big", bytes(3 << 20))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"api_key": "wrong"}, "401: this server has no such key"),
        ({"api_key": None}, "set STOCKADE_API_KEY"),
        ({"api_key": "two\r\nlines"}, "only letters"),
        ({"url": "127.0.0.1:8700"}, "must look like"),
        ({"url": "http://127.0.0.1:port"}, "must look like"),
        ({"url": None}, "pass url too"),
    ],
)
def test_the_sdk_says_why_it_cannot_connect(server, monkeypatch, options, words):
    monkeypatch.delenv("STOCKADE_API_KEY", raising=False)
    with pytest.raises(stockade.StockadeError, match=words):
        stockade.Sandbox(**{"url": server.url, "api_key": KEY, **options})


def test_the_sdk_reports_a_lost_server_and_connects_to_the_next(serve, background, monkeypatch):
    server = serve()
    monkeypatch.setenv("STOCKADE_API_KEY", KEY)
    running = background(stockade.Sandbox(url=server.url).run, "while True: pass")
    wait_until(lambda: server.metric("stockade_runs_running") == 1)
    server.process.kill()
    with pytest.raises(stockade.StockadeError, match="has ended, and its sandboxes with it"):
        running.result()
    server.process.wait()
    with pytest.raises(stockade.StockadeError, match="cannot reach"):
        stockade.Sandbox(url=server.url)
    serve("--listen", server.url.removeprefix("http://"))
    assert stockade.run("1", url=server.url).ok

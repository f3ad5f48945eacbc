"""Connections through the channel, to servers on the host's loopback."""

import contextlib
import hashlib
import queue
import socket
import struct
import threading

import pytest

linux = pytest.mark.tiers("linux", reason="WASM has no sockets")
SECRET = "canary-of-the-policy"


@pytest.fixture
def listener(stack):
    made = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
    made.settimeout(60)
    return made


def allowing(*ports):
    return {"network": {"allow": [f"127.0.0.1:{port}" for port in ports]}}


def connected(make_box, listener, **options):
    """A sandbox whose `link` is connected to the socket that comes with it."""
    address = listener.getsockname()
    box = make_box(allowing(address[1]), **options)
    assert box.run(f"import socket\nlink = socket.create_connection({address})").ok
    server = listener.accept()[0]
    server.settimeout(60)
    return box, server


@linux
def test_one_host_port_is_granted_and_the_rest_of_the_loopback_is_the_guests(
    make_box, site, other_site
):
    code = f"""
        import socket, urllib.request
        own = socket.create_server(("0.0.0.0", {other_site.port}))
        socket.create_connection(("localhost", {other_site.port})).sendall(b"own")
        [urllib.request.urlopen("http://localhost:{site.port}").read(), own.accept()[0].recv(3)]
    """
    assert make_box(allowing(site.port)).run(code).value == [b"hello", b"own"]
    assert not other_site.requests


@linux
def test_requests_to_the_guests_own_server_go_past_the_proxy(make_box):
    code = """
        import http.server, subprocess, threading, urllib.request
        server = http.server.HTTPServer(("0.0.0.0", 8000), http.server.SimpleHTTPRequestHandler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for host in ("localhost", "127.0.0.1", "0.0.0.0", "sandbox"):
            urllib.request.urlopen(f"http://{host}:8000").read()
            subprocess.run(["curl", "-fsS", f"http://{host}:8000"], check=True)
    """
    result = make_box().run(code)
    assert result.ok, result
    assert not result.denials


@linux
def test_large_transfers_arrive_whole_in_both_directions_with_half_close(make_box, listener):
    box, server = connected(make_box, listener)

    def echo():
        with server:
            server.sendall(server.makefile("rb").read())

    threading.Thread(target=echo).start()
    code = """
        import hashlib
        link.sendall(hashlib.shake_128().digest(20_000_003))
        link.shutdown(socket.SHUT_WR)
        hashlib.sha256(link.makefile("rb").read()).hexdigest()
    """
    sent = hashlib.shake_128().digest(20_000_003)
    assert box.run(code).value == hashlib.sha256(sent).hexdigest()


@linux
def test_the_guest_can_send_after_the_server_has_finished(make_box, listener):
    box, server = connected(make_box, listener)
    with server:
        server.shutdown(socket.SHUT_WR)
        assert (
            box.run("end = link.recv(1); link.sendall(b'\\0late'); link.close(); end").value == b""
        )
        assert server.makefile("rb").read() == b"\0late"


@linux
def test_a_servers_reset_is_no_clean_end(make_box, listener):
    box, server = connected(make_box, listener)
    server.sendall(b"part")
    assert box.run("link.recv(4)").value == b"part"
    server.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    server.close()
    assert box.run("link.recv(1)").error.type == "ConnectionResetError"


@linux
def test_a_guest_that_does_not_read_holds_the_server_back_and_stalls_no_tool(make_box, listener):
    def double(number: int) -> int:
        return 2 * number

    box, server = connected(make_box, listener, tools=[double])
    with server:
        server.settimeout(0.5)
        sent = 0
        with contextlib.suppress(TimeoutError):
            while sent < 1 << 28:
                sent += server.send(bytes(1 << 20))
        assert sent < 1 << 27
        assert box.run("double(21)").value == 42
        assert box.run(f"len(link.makefile('rb').read({sent}))").value == sent


@linux
@pytest.mark.parametrize("ending", ["reset", "close"])
def test_a_connection_outlives_its_run_and_ends_with_the_sandbox(make_box, listener, ending):
    box, server = connected(make_box, listener)
    with server:
        assert box.run("link.sendall(b'\\0')").ok
        assert server.recv(1) == b"\0"
        getattr(box, ending)()
        with pytest.raises(ConnectionResetError):
            server.recv(1)


@linux
def test_a_background_process_connects_between_runs(make_box, site):
    box = make_box(allowing(site.port))
    assert b"".join(box.start(f"curl -s {site.url}")) == b"hello"


@pytest.mark.tiers("linux", reason="the sandbox moves there")
def test_a_databases_url_is_the_same_before_a_move(make_box):
    box = make_box({"databases": {"sales": {"url": "postgresql://me@127.0.0.1:1/s"}}}, tier=None)
    before = box.run("import os; os.environ['DATABASE_URL_SALES']")
    after = box.run("printf %s $DATABASE_URL_SALES", "shell")
    assert (before.tier, before.value) == ("wasm", after.stdout)


@linux
def test_the_policys_variables_win_and_a_databases_has_no_credentials(make_box):
    database = {"url": "postgresql://reader:hunter2-canary@127.0.0.1:1/sales"}
    policy = {"databases": {"sales": database}, "environment": {"variables": {"no_proxy": "*"}}}
    variables = make_box(policy).run("import os; dict(os.environ)").value
    assert variables["no_proxy"] == "*"
    assert variables["DATABASE_URL_SALES"].startswith("postgresql://sandbox@127.0.0.1:")
    assert "hunter2" not in str(variables)


@pytest.fixture
def secretive(make_box, tmp_path):
    (tmp_path / "key").write_text(SECRET)
    rule = {"host": "api.company.test", "headers": {"X-Key": "${secret:KEY}"}}
    secrets = {"KEY": {"file": str(tmp_path / "key")}}
    return make_box({"secrets": secrets, "network": {"rules": [rule]}})


def test_a_secret_is_hidden_in_all_of_a_result(secretive):
    hidden = "*" * len(SECRET)
    code = """
        import sys, time
        display(type("Page", (), {"_repr_html_": lambda _: secret, "__repr__": lambda _: "p"})())
        for part in (secret[:5], secret[5:], secret[:3]):
            print(part, end="", flush=True)
            time.sleep(0.03)
        print(secret, file=sys.stderr)
        open(secret, "w").close()
        {secret: [secret]}
    """
    streamed = queue.SimpleQueue()
    result = secretive.run(
        code, inputs={"secret": SECRET}, on_output=lambda *piece: streamed.put(piece)
    )
    assert (result.stdout, result.value) == (f"p\n{hidden}{SECRET[:3]}", {hidden: [hidden]})
    assert [display.data for display in result.displays] == [hidden]
    assert SECRET not in str(result.to_dict())
    pieces = [streamed.get() for _ in range(streamed.qsize())]
    assert "".join(text for stream, text in pieces if stream == "stdout") == result.stdout
    assert secretive.run("raise ValueError(secret)").error.message == hidden


@linux
def test_a_secret_is_hidden_in_a_background_processs_output(secretive):
    process = secretive.start(f"printf '{SECRET} {SECRET[:3]}'; read; printf {SECRET[3:]}")
    assert process.read() == f"{'*' * len(SECRET)} {SECRET[:3]}".encode()
    process.write("\n")
    assert process.read() == b"*" * len(SECRET[3:])

"""Python's urllib.request and http.client. The Linux tiers show how CPython itself behaves."""

import socket

import pytest

import stockade

only_wasm = pytest.mark.tiers("wasm", reason="elsewhere Python has sockets")

PRELUDE = """
import http.client, json, socket
from urllib.error import HTTPError, URLError
from urllib.request import *

def failure(action):
    try:
        action()
    except OSError as error:
        return error
"""


@pytest.fixture
def run(make_box, site, other_site, tls_site, authority):
    hosts = [site.host, other_site.host, tls_site.host]
    box = make_box({"network": {"allow": hosts, "certificate_authority": str(authority.file)}})
    inputs = {"site": site.url, "other": other_site.url, "tls": tls_site.url, "host": site.host}
    assert box.run(PRELUDE, inputs=inputs).ok
    return box.run


@pytest.fixture
def value(run):
    def value_of(code):
        result = run(code)
        assert result.ok, str(result)
        return result.value

    return value_of


def test_a_response_has_the_usual_members(value, tls_site):
    code = """
        with urlopen(f"{tls}/a") as r:
            seen = [r.status, r.reason, r.url, r.headers["content-type"], r.read(2), r.read()]
        urlretrieve(f"{site}/bytes/300000", "saved")
        [*seen, len(open("saved", "rb").read()), urlopen(Request(site, method="HEAD")).read()]
    """
    assert value(code) == [200, "OK", f"{tls_site.url}/a", "text/plain", b"he", b"llo", 300000, b""]


def test_bodies_cross_exactly(value):
    code = """
        import io
        data = bytes(range(256)) * 1000 + b"\\r\\n0\\r\\n\\r\\n"
        bodies = [data, io.BytesIO(data), iter([data[:7], b"", data[7:]]), memoryview(data)]
        [urlopen(f"{site}/mirror", body).read() == data for body in bodies]
    """
    assert value(code) == [True] * 4


def test_a_bad_status_is_an_http_error(value):
    code = """
        errors = [failure(lambda: urlopen(f"{site}/{path}")) for path in ("status/404", "loop")]
        [[type(error) is HTTPError, error.code, error.read()] for error in errors]
    """
    assert value(code) == [[True, 404, b"from the server"], [True, 302, b""]]


def test_a_connection_serves_several_requests(value):
    code = """
        seen = []
        plain, secure = http.client.HTTPConnection(host), http.client.HTTPSConnection(tls[8:])
        for connection in (plain, plain, secure, secure):
            connection.request("PUT", "/echo?n=1", "text", {"X-Mine": "1"})
            echo = json.load(connection.getresponse())
            seen.append([echo["method"], echo["target"], echo["body"], echo["headers"]["x-mine"]])
        seen
    """
    assert value(code) == [["PUT", "/echo?n=1", "text", "1"]] * 4


def test_a_request_is_sent_before_its_reply_is_asked_for(value):
    code = """
        connections = [http.client.HTTPConnection(host) for _ in range(3)]
        for connection in connections:
            connection.request("GET", "/meet/3")
        [connection.getresponse().read() for connection in connections]
    """
    assert value(code) == [b"hello"] * 3


def test_cookies_work(value):
    code = """
        opener = build_opener(HTTPCookieProcessor())
        opener.open(f"{tls}/headers?Set-Cookie=a=1&Set-Cookie=b=2")
        json.load(opener.open(f"{tls}/echo"))["headers"]["cookie"]
    """
    assert value(code) == "a=1; b=2"


def test_timeouts(value):
    code = """
        given = failure(lambda: urlopen(f"{site}/stall", timeout=0.05))
        socket.setdefaulttimeout(0.05)
        default = failure(lambda: urlopen(f"{site}/stall"))
        [isinstance(given, socket.timeout), str(default), urlopen(site, timeout=60).read()]
    """
    assert value(code) == [True, "timed out", b"hello"]


def test_a_stalled_request_times_out_and_the_next_works(run):
    # In an emulated VM, the first error takes longer than a time-out waits for it.
    assert run("undefined_name").status == "error"
    assert run("urlopen(f'{site}/stall')", timeout=0.3).status == "timeout"
    assert run("urlopen(site).read()").value == b"hello"


@only_wasm
def test_credentials_follow_a_redirect_only_within_their_origin(value):
    code = """
        headers = {"Authorization": "mine", "Cookie": "a=b", "X-Plain": "1"}
        requests = [Request(f"{site}/redirect?to={to}/echo", None, headers) for to in (site, other)]
        seen = [json.load(urlopen(request))["headers"] for request in requests]
        [[name for name in headers if name.lower() in fields] for fields in seen]
    """
    assert value(code) == [["Authorization", "Cookie", "X-Plain"], ["X-Plain"]]


@only_wasm
def test_a_denial_can_be_caught_and_differs_from_a_failure(make_box, site):
    code = """
        error = failure(lambda: urlopen(url))
        [isinstance(error, Denied), isinstance(error, URLError), str(error.reason)]
    """
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{deaf.getsockname()[1]}"
        box = make_box({"network": {"allow": [host]}})
        box.run(PRELUDE)
        failed = box.run(code, inputs={"url": f"http://{host}"})
    assert (failed.value[:2], failed.denials) == ([False, True], [])
    assert "refused" in failed.value[2]
    denied = box.run(code, inputs={"url": site.url})
    assert (denied.value, denied.stderr) == ([True, True, denied.denials[0].message], "")
    uncaught = box.run("urlopen(url)")
    assert (uncaught.status, uncaught.error.message) == ("denied", denied.denials[0].message)
    assert site.requests == []


@only_wasm
@pytest.mark.parametrize(
    ("code", "named"),
    [
        ("urlopen(tls, context=object())", "TLS contexts"),
        ("build_opener(ProxyHandler({'http': other})).open(site)", "proxies"),
        ("build_opener(ProxyHandler({'https': other})).open(tls)", "proxies"),
        ("http.client.HTTPConnection(host, source_address=('', 0)).connect()", "source_address"),
        ("urlopen(site, bytes(65 << 20))", "64 MiB"),
        ("urlopen(Request(site, b'x', {'Content-Length': '2'}))", "shorter"),
    ],
)
def test_what_is_unsupported_raises(run, site, other_site, tls_site, code, named):
    assert named in run(code).error.message
    assert site.requests + other_site.requests + tls_site.requests == []


@pytest.mark.tiers("process", reason="the sandbox moves there")
def test_using_a_socket_moves_the_sandbox_and_urllib_does_not(site):
    with stockade.Sandbox({"network": {"allow": [site.host]}}) as box:
        code = "import socket, urllib.request\nurllib.request.urlopen(url).read()"
        light = box.run(code, inputs={"url": site.url})
        assert (light.tier, light.value) == ("wasm", b"hello")
        code = """
            with socket.create_connection(("127.0.0.1", port)) as connection:
                connection.sendall(f"GET / HTTP/1.1\\r\\nHost: {url[7:]}\\r\\n\\r\\n".encode())
                line = connection.makefile().readline()
            [line, urllib.request.urlopen(url).read()]
        """
        heavy = box.run(code, inputs={"port": site.port})
        assert (heavy.tier, heavy.value) == ("process", ["HTTP/1.1 200 OK\n", b"hello"])

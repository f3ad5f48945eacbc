"""Too much, or nonsense, gets a bounded refusal, and the sandbox and its neighbours carry on."""

import threading

import pytest

pytestmark = pytest.mark.tiers("linux", reason="WASM has no sockets")

PROXY = """
import os, socket, urllib.parse, urllib.request
proxy = urllib.parse.urlsplit(os.environ["http_proxy"])
proxy = (proxy.hostname, proxy.port)
"""


@pytest.fixture
def box(make_box, site):
    # It is the proxy's own limits that are tested, and the monitor could end a slow flood first.
    policy = {"limits": {"timeout": "120s"}, "monitor": {"action": "report"}}
    made = make_box({"network": {"allow": [site.host]}, **policy})
    assert made.run(PROXY).ok
    return made


def get(box, site):
    return box.run(f"import urllib.request; urllib.request.urlopen('{site.url}').read()").value


@pytest.mark.slow
def test_ten_thousand_silent_connections_are_refused_beyond_the_limit(box, make_box, site):
    neighbour = make_box({"network": {"allow": [site.host]}})
    code = """
        import contextlib, resource
        most = min(10_000, resource.getrlimit(resource.RLIMIT_NOFILE)[0] - 100)
        links = []
        for _ in range(most):
            with contextlib.suppress(ConnectionResetError):
                links.append(socket.create_connection(proxy))
    """
    results = []
    flood = threading.Thread(target=lambda: results.append(box.run(code)))
    flood.start()
    while flood.is_alive():
        assert get(neighbour, site) == b"hello"
    assert results[0].ok, results[0].error
    assert {denial.rule for denial in results[0].denials} == {"open_connections"}
    assert box.run("for link in links: link.close()").ok
    assert any(get(box, site) == b"hello" for _ in range(200))


def test_a_flood_of_lookups_makes_few_denials(make_box):
    code = """
        import contextlib, socket
        for number in range(2000):
            with contextlib.suppress(socket.gaierror):
                socket.gethostbyname(f"host{number}.test")
    """
    result = make_box().run(code)
    assert result.denials[0].target == "host0.test"
    assert len(result.denials) < 1000


def test_nonsense_gets_a_format_error_from_the_name_server(box, site):
    code = """
        import random
        asker = socket.socket(type=socket.SOCK_DGRAM)
        asker.connect((open("/etc/resolv.conf").read().split()[1], 53))
        def code_for(question):
            asker.send(bytes([0, 1, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0]) + question)
            return asker.recv(512)[3] & 15
        asker.send(b"short")
        noise = {code_for(random.Random(size).randbytes(size)) for size in range(600)}
        kind = bytes([0, 0, 1, 0, 1])
        questions = [b"\\1a\\4test" + kind, b"\\3a b" + kind, b"\\xc0\\x0c" + kind]
        [noise <= {0, 1, 3}, *map(code_for, [*questions, b"\\1a" * 200 + kind, b"\\5a", b""])]
    """
    assert box.run(code).value == [True, 0, 3, 1, 1, 1, 1]
    assert get(box, site) == b"hello"

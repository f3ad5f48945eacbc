"""Names, literal addresses and other packets. The supervisor runs in a network of its own."""

import json
from pathlib import Path

import lab
import pytest
from lab import NAME, V4, V6

from tests.process.callers import caller, public_executable

__all__ = ["caller", "public_executable"]

pytestmark = pytest.mark.tiers("process", reason="the packet filter is this tier's")

# The test hosts are the supervisor's own addresses, so a rule must name them too.
HOSTS = [f"{host}:{port}" for host in (NAME, V4, f"[{V6}]") for port in (22, 80, 443)]
TALK = """
import socket
def talk(host, port=22):
    with socket.create_connection((host, port)) as connection:
        reader = connection.makefile("rb")
        try:
            greeting = reader.readline()
        except ConnectionResetError:
            return "reset"
        connection.sendall(b"ping")
        connection.shutdown(socket.SHUT_WR)
        return (greeting + reader.read()).decode()
"""
TALKED = lab.GREETING.decode() + "ping"
CLIENTS = """
for url in http://api.company.test/ https://api.company.test/; do
  curl -sS $url; echo
  python3 -c 'import sys, urllib.request as u; print(u.urlopen(sys.argv[1]).read().decode())' $url
  node -e 'fetch(process.argv[1]).then((reply) => reply.text()).then(console.log)' $url
done
"""
NO_PROXY_VARIABLES = "unset {http,https}_proxy {HTTP,HTTPS}_PROXY\n"


class Lab:
    def __init__(self, caller, authority):
        self.caller = caller
        for path in (Path(lab.__file__), authority.file, authority.certificate, authority.key):
            caller.write(path.name, path.read_text())
        user = [] if caller.user == 0 else ["--map-current-user", "--keep-caps"]
        self.prefix = ["unshare", "--net", "--mount", *user, caller.python, "lab.py"]

    def run(self, code, language="python", *, nftables=True, **network):
        network = {"certificate_authority": "authority.pem", **network} if network else {}
        policy = self.caller.policy(network=network, audit={"path": "audit.log"})
        prefix = self.prefix if nftables else [*self.prefix, "--no-nftables"]
        return self.caller.run(code, policy, language, prefix)

    def records(self, event):
        lines = (self.caller.folder / "audit.log").read_text().splitlines()
        return [record for record in map(json.loads, lines) if record["event"] == event]


@pytest.fixture
def network(caller, authority):
    return Lab(caller, authority)


def denials(result):
    return [(denial["target"], denial["rule"]) for denial in result["denials"]]


@pytest.mark.parametrize("start", ["", NO_PROXY_VARIABLES], ids=["proxy", "direct"])
def test_ordinary_clients_reach_a_name_and_trust_the_sandboxs_authority(network, start):
    rule = {"host": f"{NAME}:443", "headers": {"X-Key": "key-of-the-lab"}}
    result = network.run(start + CLIENTS, "shell", allow=HOSTS, rules=[rule])
    assert result["stdout"].split() == ["hello"] * 3 + ["signed"] * 3, result


def test_plain_tcp_reaches_allowed_names_and_addresses_and_no_others(network):
    targets = [(NAME, 22), (V4, 22), (V6, 22), (NAME, 23), (V4, 23), (V6, 23), ("other.test", 22)]
    result = network.run(f"{TALK}[talk(*target) for target in {targets}]", allow=HOSTS)
    assert result["value"] == [TALKED] * 3 + ["reset"] * 4, result
    assert [target for target, _ in denials(result)] == [
        *(f"{host}:23" for host in (NAME, V4, f"[{V6}]")),
        "other.test:22",
    ]
    assert "packet_filter" in network.records("sandbox.open")[0]["controls"]


def test_other_packets_fail_at_once_and_are_counted(network):
    code = f"""
        import socket
        def send(host, port):
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            try:
                return socket.socket(family, socket.SOCK_DGRAM).sendto(b"x", (host, port))
            except PermissionError:
                return "refused"
        [send(host, 443) for host in ["{V4}"] * 3 + ["{V6}", "127.0.0.1", "::1"]]
    """
    result = network.run(code, allow=HOSTS)
    assert result["value"] == ["refused"] * 4 + [1, 1], result
    assert set(denials(result)) == {(f"{V4}:443", "packets"), (f"[{V6}]:443", "packets")}
    counts = [(record["protocol"], record["count"]) for record in network.records("denied")]
    assert sorted(counts) == [("udp", 1), ("udp", 3)]


def test_a_flood_of_packets_is_counted_exactly_in_few_records(network):
    code = f"""
        import contextlib, socket
        sender = socket.socket(type=socket.SOCK_DGRAM)
        for port in range(1, 20_001):
            with contextlib.suppress(PermissionError):
                sender.sendto(b"x", ("{V4}", port))
    """
    assert network.run(code, allow=HOSTS)["ok"]
    records = network.records("denied")
    assert sum(record["count"] for record in records) == 20_000
    assert len(records) < 1000


def test_the_guests_servers_bind_any_port_and_take_no_outward_connection(network):
    code = f"""{TALK}
first = talk("{NAME}")
servers = [socket.create_server(("0.0.0.0", port)) for port in (22, 443, 8000)]
socket.create_connection(("localhost", 443)).sendall(b"own")
[first, talk("{NAME}"), servers[1].accept()[0].recv(3).decode()]
"""
    assert network.run(code, allow=HOSTS)["value"] == [TALKED, TALKED, "own"]


def test_the_guest_cannot_change_the_rules_or_read_their_log(network):
    code = """
        import errno, os, socket, struct
        def refusal(protocol, request):
            try:
                link = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, protocol)
            except OSError as error:
                return errno.errorcode[error.errno]
            link.send(request)
            return errno.errorcode[-struct.unpack_from("i", link.recv(1024), 16)[0]]
        def families():
            for number in range(64):
                try:
                    yield socket.socket(fileno=os.dup(number)).family
                except OSError:
                    pass
        remove_route = struct.pack("IHHII", 28, 25, 5, 0, 0) + bytes([2]) + bytes(11)
        [socket.AF_NETLINK in families(), refusal(12, b""), refusal(0, remove_route)]
    """
    assert network.run(code, allow=HOSTS)["value"] == [False, "EPROTONOSUPPORT", "EPERM"]


def test_without_grants_names_are_denied_with_a_report_and_there_is_no_route(network):
    code = f"""
        curl -sS http://{NAME}/; echo
        curl -sS --noproxy '*' http://{NAME}/; echo $?
        curl -sS --noproxy '*' http://{V4}/; echo $?
    """
    result = network.run(code, "shell")
    assert result["stdout"].split()[-2:] == ["6", "7"], result
    assert denials(result) == [(f"{NAME}:80", "network.allow"), (NAME, "network.allow")]


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", "import urllib.request as u; u.urlopen('https://other.test/')"),
        ("python", "import urllib.request as u; u.urlopen('http://other.test/')"),
        ("javascript", "await fetch('https://other.test/')"),
        ("shell", "curl -sS https://other.test/"),
    ],
)
@pytest.mark.parametrize("grants", [{}, {"allow": HOSTS}], ids=["nothing", "others"])
def test_a_program_that_dies_of_a_denial_ends_as_denied(network, language, code, grants):
    result = network.run(code, language, **grants)
    assert result["status"] == "denied", result


def test_a_program_that_survives_a_denial_and_then_fails_ends_in_its_own_error(network):
    result = network.run("curl -s https://other.test/; cat missing", "shell")
    assert (result["status"], len(result["denials"])) == ("error", 1)


def test_without_nftables_names_still_work_and_the_controls_say_what_is_missing(network):
    code = f"""{TALK}
try:
    literal = talk("{V4}")
except OSError as error:
    literal = error.strerror
[talk("{NAME}"), talk("other.test"), literal]
"""
    result = network.run(code, nftables=False, allow=HOSTS)
    assert result["value"] == [TALKED, "reset", "Network is unreachable"], result
    assert "no_packet_filter" in network.records("sandbox.open")[0]["controls"]
    doctor = network.caller.doctor([*network.prefix, "--no-nftables"])
    assert "packet_filter" in {problem["about"] for problem in doctor["process"]["problems"]}

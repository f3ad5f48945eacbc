"""tests/network/test_packets.py tries the rules, which are the process tier's."""

import pytest

import stockade

pytestmark = pytest.mark.tiers("microvm", reason="its filter is in the guest's kernel")

# Both are the guest's own addresses. The upper half of 127.0.0.0/8 stands in for other hosts.
SEND = """
import socket
def send(host):
    try:
        return socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", (host, 9))
    except PermissionError:
        return "refused"
send("127.0.0.1"), send("127.200.0.1")
"""


def test_a_packet_that_is_not_for_the_guest_itself_is_refused_and_reported(tier):
    with stockade.Sandbox({"network": {"allow": ["unused.test"]}}, tier=tier) as box:
        assert "packet_filter" in box.events()[0]["controls"]
        result = box.run(SEND)
    assert result.value == (1, "refused")
    assert [(one.target, one.rule) for one in result.denials] == [("127.200.0.1:9", "packets")]

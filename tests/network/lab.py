"""Usage: lab.py [--no-nftables] COMMAND. Runs in new network and mount namespaces.

It puts test hosts on their only device, the loopback, and runs the command there.
Its folder must hold server.pem and server.key.
"""

import contextlib
import ctypes
import socket
import ssl
import struct
import subprocess
import sys
import threading
from pathlib import Path

V4, V6, NAME = "203.0.113.7", "2001:db8::7", "api.company.test"
GREETING = b"SSH-2.0-lab\r\n"


def web(connection):
    head = b""
    while not head.endswith(b"\r\n\r\n") and (more := connection.recv(4096)):
        head += more
    body = b"signed" if b"X-Key: key-of-the-lab" in head else b"hello"
    connection.sendall(
        b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)
    )


def secure_web(connection):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("server.pem", "server.key")
    with context.wrap_socket(connection, server_side=True) as inside:
        web(inside)


def greet_and_echo(connection):
    connection.sendall(GREETING)
    connection.sendall(connection.makefile("rb").read())


def serve(listener, handle):
    def one(connection):
        with connection, contextlib.suppress(OSError):
            handle(connection)

    while True:
        threading.Thread(target=one, args=[listener.accept()[0]], daemon=True).start()


def refuse_netfilter_sockets():
    """From here on the kernel seems to have no nftables: socket(AF_NETLINK, _, 12) fails."""
    load, equals, give = 0x20, 0x15, 0x06
    socket_call = {"x86_64": 41, "aarch64": 198}[subprocess.getoutput("uname -m")]
    steps = [
        *[(load, 0, 0, 0), (equals, 0, 5, socket_call)],
        *[(load, 0, 0, 16), (equals, 0, 3, socket.AF_NETLINK)],
        *[(load, 0, 0, 32), (equals, 0, 1, 12)],
        *[(give, 0, 0, 0x50000 | 93), (give, 0, 0, 0x7FFF0000)],
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    assert ctypes.CDLL(None).prctl(22, 2, program, 0, 0) == 0


def main(command):
    assert Path("/proc/self/net/route").read_text().count("\n") <= 1, "this network is not new"
    Path("hosts").write_text(f"{V4} {NAME}\n")
    Path("nsswitch.conf").write_text("passwd: files\ngroup: files\nhosts: files\n")
    setup = f"""
        PATH=$PATH:/usr/sbin:/sbin
        ip link set lo up; ip address add {V4} dev lo; ip address add {V6} dev lo nodad
        mount --bind hosts /etc/hosts; mount --bind nsswitch.conf /etc/nsswitch.conf
    """
    subprocess.run(["sh", "-ec", setup], check=True)
    for port, handle in ((80, web), (443, secure_web), (22, greet_and_echo)):
        listener = socket.create_server(("::", port), family=socket.AF_INET6, dualstack_ipv6=True)
        threading.Thread(target=serve, args=[listener, handle], daemon=True).start()
    if command[0] == "--no-nftables":
        refuse_netfilter_sockets()
        del command[0]
    return subprocess.run(
        ["setpriv", "--inh-caps=-all", "--ambient-caps=-all", *command]
    ).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

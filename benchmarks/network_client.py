"""The client of the network benchmark, the same inside a sandbox and outside. Prints seconds.

Usage: download PORT BYTES, or kept PORT, or fresh PORT. It uses $http_proxy, if that is set.
"""

import os
import socket
import statistics
import sys
import time
from urllib.parse import urlsplit

REQUESTS = 500
PROXY = urlsplit(os.environ.get("http_proxy", ""))


def connect(port: int) -> socket.socket:
    return socket.create_connection((PROXY.hostname or "127.0.0.1", PROXY.port or port))


def read_until(link: socket.socket, end: bytes) -> bytes:
    received = b""
    while not received.endswith(end):
        more = link.recv(4096)
        if not more:
            sys.exit(f"the connection ended after {received!r}")
        received += more
    return received


def download(port: int, size: int) -> float:
    start = time.perf_counter()
    with connect(port) as link:
        if PROXY.port:
            link.sendall(f"CONNECT 127.0.0.1:{port} HTTP/1.1\r\n\r\n".encode())
            read_until(link, b"\r\n\r\n")
        link.sendall(b"\0%d\n" % size)  # Neither HTTP nor TLS, so every proxy only passes it on.
        room = bytearray(1 << 20)
        while count := link.recv_into(room):
            size -= count
    if size != 0:
        sys.exit(f"{size} bytes are missing")
    return time.perf_counter() - start


def request(port: int, *, fresh: bool) -> float:
    target = f"http://127.0.0.1:{port}/" if PROXY.port else "/"
    head = f"GET {target} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\n\r\n".encode()
    link = connect(port)
    samples = []
    for _ in range(REQUESTS):
        start = time.perf_counter()
        if fresh:
            link.close()
            link = connect(port)
        link.sendall(head)
        read_until(link, b"hello")
        samples.append(time.perf_counter() - start)
    link.close()
    return statistics.median(samples)


if __name__ == "__main__":
    job, port = sys.argv[1], int(sys.argv[2])
    if job == "download":
        print(download(port, int(sys.argv[3])))
    else:
        print(request(port, fresh=job == "fresh"))

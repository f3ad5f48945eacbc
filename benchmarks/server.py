"""`stockade serve` under 256 clients on its own machine: `python -m benchmarks.server [MINUTES]`.

Each request is a fresh sandbox with a sum of its own, and every answer is checked.
"""

import json
import os
import random
import selectors
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from stockade._supervisor import executable

CLIENTS = 256
RATE_SECONDS = 20
KEY = "key-of-the-benchmark"


@dataclass
class Tally:
    outcomes: Counter[str] = field(default_factory=Counter)
    latencies: list[float] = field(default_factory=list)


class Client:
    """As light as can be, since its time is taken from the server's."""

    def __init__(self, address: tuple[str, int], language: str) -> None:
        self.socket = socket.create_connection(address)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._language = language

    def ask(self) -> None:
        one, other = random.getrandbits(40), random.getrandbits(40)
        body = f'{{"code":"{one} + {other}","language":"{self._language}"}}'
        head = f"POST /v1/run HTTP/1.1\r\nHost: localhost\r\nX-API-Key: {KEY}\r\n"
        self._expected, self._received, self._asked_at = one + other, b"", time.monotonic()
        self.socket.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())

    def take(self, tally: Tally) -> bool:
        """Gives whether the answer is whole."""
        if not (more := self.socket.recv(65536)):
            raise ConnectionError("the server has closed a connection")
        self._received += more
        head, gap, body = self._received.partition(b"\r\n\r\n")
        if not gap or len(body) < int(head.partition(b"Content-Length: ")[2].partition(b"\r")[0]):
            return False
        if head.startswith(b"HTTP/1.1 200"):
            tally.outcomes["right" if json.loads(body)["value"] == self._expected else "WRONG"] += 1
        else:
            tally.outcomes[f"status {head[9:12].decode()}"] += 1
        tally.latencies.append(time.monotonic() - self._asked_at)
        return True


def load(address: tuple[str, int], languages: list[str], seconds: float) -> str:
    tally, start = Tally(), time.monotonic()
    with selectors.DefaultSelector() as selector:
        for number in range(CLIENTS):
            client = Client(address, languages[number % len(languages)])
            selector.register(client.socket, selectors.EVENT_READ, client)
            client.ask()
        while selector.get_map():
            for key, _ in selector.select():
                if not key.data.take(tally):
                    continue
                if time.monotonic() < start + seconds:
                    key.data.ask()
                else:
                    selector.unregister(key.fileobj)
                    key.data.socket.close()
    rate = tally.outcomes["right"] / (time.monotonic() - start)
    cuts = statistics.quantiles(tally.latencies, n=100)
    waits = f"median {cuts[49] * 1000:.0f} ms, p99 {cuts[98] * 1000:.0f} ms"
    return f"{rate:.0f} runs a second, {waits}, {dict(tally.outcomes)}"


def held_by(server: int) -> str:
    workers = Path(f"/proc/{server}/task/{server}/children").read_text().split()
    sizes = [
        int(Path(f"/proc/{pid}/smaps_rollup").read_text().partition("Pss:")[2].split()[0]) / 1024
        for pid in (server, *workers)
    ]
    files = len(os.listdir(f"/proc/{server}/fd"))
    return f"server {sizes[0]:.1f} MiB, workers {sum(sizes[1:]):.1f} MiB, {files} descriptors"


def main() -> None:
    minutes = int(sys.argv[1]) if len(sys.argv) > 1 else 10
    with (
        tempfile.TemporaryDirectory() as state,
        subprocess.Popen(
            [executable(), "serve", "--listen", "127.0.0.1:0", "--json"],
            env={**os.environ, "STOCKADE_API_KEY": KEY, "XDG_STATE_HOME": state},
            stdout=subprocess.PIPE,
        ) as server,
    ):
        try:
            assert server.stdout is not None
            address = ("127.0.0.1", urlsplit(json.loads(server.stdout.readline())["url"]).port or 0)
            print(f"\n## The server, with {CLIENTS} clients\n")
            for language in ("python", "javascript"):
                print(f"{language}: {load(address, [language], RATE_SECONDS)}", flush=True)
            for minute in range(1, minutes + 1):
                both = load(address, ["python", "javascript"], 60)
                print(f"both, minute {minute}: {both}; {held_by(server.pid)}", flush=True)
        finally:
            server.terminate()


if __name__ == "__main__":
    main()

"""Measures the way out to the network beside tinyproxy and beside none, and prints Markdown."""

import os
import socket
import socketserver
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import stockade
from benchmarks.measure import require, tree_total
from benchmarks.report import print_head, print_row

ROUNDS = 7
GIGABYTE = 10**9
CLIENT = Path(__file__).with_name("network_client.py").read_text()


class Server(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self) -> None:
        for line in self.rfile:
            if line.startswith(b"\0"):
                size, zeros = int(line[1:]), memoryview(bytes(1 << 20))
                for sent in range(0, size, len(zeros)):
                    self.connection.sendall(zeros[: size - sent])
                return
            if line == b"\r\n":
                self.connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello")


@contextmanager
def serving() -> Iterator[int]:
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Server) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_address[1]
        server.shutdown()


@contextmanager
def tinyproxy() -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.NamedTemporaryFile("w") as settings:
        print(f"Listen 127.0.0.1\nPort {port}\nLogLevel Critical", file=settings, flush=True)
        with subprocess.Popen(["tinyproxy", "-d", "-c", settings.name]) as proxy:
            try:
                while not is_listening(port):
                    require(proxy.poll() is None, "tinyproxy did not start")
                    time.sleep(0.05)
                yield f"http://127.0.0.1:{port}"
            finally:
                proxy.kill()


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def outside(proxy: str, *arguments: object) -> float:
    command = [sys.executable, "-c", CLIENT, *map(str, arguments)]
    return float(subprocess.check_output(command, env={"http_proxy": proxy}))


def inside(box: stockade.Sandbox, *arguments: object) -> float:
    return float(b"".join(box.start([sys.executable, "-c", CLIENT, *map(str, arguments)])))


def peak_mebibytes() -> float:
    """The sum of the peaks of this process and of all below it, which include the agent."""
    return tree_total(str(os.getpid()), {"status": "VmHWM:"}) / 2**20


def compare(port: int, ways: dict[str, Callable[..., float]]) -> None:
    jobs = {"download": (port, GIGABYTE), "kept": (port,), "fresh": (port,)}
    samples: dict[tuple[str, str], list[float]] = defaultdict(list)
    for _ in range(ROUNDS):
        for job, arguments in jobs.items():
            for name, way in ways.items():
                if (name, job) != ("tinyproxy", "kept"):  # It closes after each request.
                    samples[name, job].append(way(job, *arguments))
    medians = {key: statistics.median(values) for key, values in samples.items()}
    print_head("Median", "1 GB, in MB/s", "A request, in ms", "On a new connection, in ms")
    for name in ways:
        kept, fresh = (medians.get((name, job)) for job in ("kept", "fresh"))
        times = (f"{1000 * seconds:.3g}" if seconds else "" for seconds in (kept, fresh))
        print_row(name, f"{1000 / medians[name, 'download']:.0f}", *times)
    ratio = medians["tinyproxy", "download"] / medians["Stockade", "download"]
    print(f"\nA download has {ratio:.2f} of tinyproxy's speed.")


def main() -> None:
    os.environ["STOCKADE_PYTHON"] = sys.executable
    with serving() as port, tinyproxy() as proxy:
        policy = {"network": {"allow": [f"127.0.0.1:{port}"], "proxy": False}}
        with stockade.Sandbox(policy, tier="process") as box:
            peaks = []
            for size in (GIGABYTE // 100, GIGABYTE):
                inside(box, "download", port, size)
                peaks.append(peak_mebibytes())
            ways: dict[str, Callable[..., float]] = {
                "No proxy": partial(outside, ""),
                "tinyproxy": partial(outside, proxy),
                "Stockade": partial(inside, box),
            }
            compare(port, ways)
    print(f"Peak memory is {peaks[1] - peaks[0]:.1f} MiB higher after 1 GB than after 10 MB.")


if __name__ == "__main__":
    main()

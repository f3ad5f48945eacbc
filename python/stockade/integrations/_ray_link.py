"""The link to a supervisor on a Ray node. It travels in an actor's calls, and opens no port."""

import _socket
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from .._errors import SupervisorLost
from .._link import Link
from .._supervisor import spawn
from .._wire import Wire

_READ_SIZE = 1 << 20


class StockadeNode:
    """The actor. Its supervisor ends when it does, and it ends when its owner does."""

    def __init__(self) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            spawn(theirs.fileno())

    def send(self, data: bytes) -> None:
        self._socket.sendall(data)

    def receive(self) -> bytes:
        return self._socket.recv(_READ_SIZE)


class NodeLink(Link):
    def __init__(self, node: str) -> None:
        self.ended_at = -float("inf")
        self._node = node
        self._lock = threading.Lock()
        # A call that Ray retried could run code twice, so nothing is ever restarted.
        self._actor: Any = (
            ray.remote(StockadeNode)
            .options(
                num_cpus=0,
                max_concurrency=2,
                max_restarts=0,
                max_task_retries=0,
                enable_task_events=False,
                scheduling_strategy=NodeAffinitySchedulingStrategy(node, soft=False),
            )
            .remote()
        )

    def start(self, socket: _socket.socket, wire: Wire) -> None:
        self._socket = socket
        for relay in (self._send_all, self._receive_all):
            threading.Thread(
                target=self._run, args=(relay,), name="stockade-ray", daemon=True
            ).start()

    def close(self, why: str = "the pool was closed") -> None:
        with self._lock:
            if self.ended_at > 0:
                return
            self.ended_at = time.monotonic()
        self.failure = SupervisorLost(
            f"the sandboxes on Ray's node {self._node[:8]} are gone: {why}"
        )
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        # Ray may be gone already. Asked anything then, it would start a cluster of its own.
        if ray.is_initialized():
            with suppress(Exception):
                ray.kill(self._actor)

    def _run(self, relay: Callable[[], None]) -> None:
        try:
            relay()
            self.close("their supervisor has ended")
        except Exception as error:
            self.close(str(error).strip().rpartition("\n")[2] or type(error).__name__)

    def _send_all(self) -> None:
        while (data := self._socket.recv(_READ_SIZE)) and self.ended_at < 0:
            ray.get(self._actor.send.remote(data))

    def _receive_all(self) -> None:
        while self.ended_at < 0 and (data := ray.get(self._actor.receive.remote())):
            self._socket.sendall(data)

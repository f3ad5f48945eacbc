"""Places sandboxes on a Ray cluster. Tools and callbacks still run in this process.

with Pool("auto") as pool, pool.sandbox("policy.toml", tools=[search]) as box:
    box.run("await search('ray')")
"""

import logging
import threading
import time
import weakref
from collections.abc import Callable, Iterable
from typing import Any, Self, Unpack

from .._async_sandbox import AsyncSandbox
from .._async_session import AsyncSession
from .._blocking_session import BlockingSession
from .._errors import Closed, StockadeError
from .._result import Result
from .._sandbox import Sandbox
from .._session import Session
from .._supervisor import Supervisor
from ._core import PolicyArgument, SessionOptions, needs_extra

with needs_extra("ray"):
    import ray

    from ._ray_link import NodeLink

_REFRESH_SECONDS = 2
# Ray takes a while to notice that a node has died.
_AVOID_SECONDS = 60


class _Node:
    def __init__(self, identity: str, cpus: float) -> None:
        self.identity, self.cpus = identity, cpus
        self.link: NodeLink | None = None
        self.supervisor: Supervisor | None = None
        self.sessions: weakref.WeakSet[Session] = weakref.WeakSet()

    def has_just_failed(self) -> bool:
        return self.link is not None and time.monotonic() < self.link.ended_at + _AVOID_SECONDS

    def load(self) -> float:
        return (1 + sum(not session.is_closed for session in self.sessions)) / self.cpus

    def connect(self) -> Supervisor:
        if self.supervisor is None or self.supervisor.lost is not None:
            self.link = NodeLink(self.identity)
            self.supervisor = Supervisor(self.link)
        return self.supervisor


class Pool:
    """Each new sandbox goes to the node that has the fewest for each CPU. Safe for many threads.

    Every node needs Stockade installed. A policy's paths, secrets and audit log are the node's.

    Args:
        address: For `ray.init`, unless Ray is already initialised.
        resource: Uses only the nodes that have this custom resource.
    """

    def __init__(self, address: str | None = None, *, resource: str | None = None) -> None:
        self._started_ray = not ray.is_initialized()
        if self._started_ray:
            try:
                ray.init(address, logging_level=logging.ERROR)
            except (ConnectionError, ValueError) as error:
                raise StockadeError(f"cannot reach Ray at {address}: {error}") from error
        self._resource = resource
        self._nodes: dict[str, _Node] = {}
        self._refreshed_at = -float("inf")
        self._lock = threading.Lock()
        self._is_closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def cpus(self) -> int:
        """Of the nodes that it may use now."""
        with self._lock:
            return max(1, int(sum(node.cpus for node in self._live_nodes())))

    def sandbox(self, policy: PolicyArgument = None, **options: Unpack[SessionOptions]) -> Sandbox:
        """If its node dies, its members raise StockadeError."""
        box = Sandbox.__new__(Sandbox)
        box._session = self._session(BlockingSession, policy, **options)
        box._session.open()
        return box

    def async_sandbox(
        self, policy: PolicyArgument = None, **options: Unpack[SessionOptions]
    ) -> AsyncSandbox:
        box = AsyncSandbox.__new__(AsyncSandbox)
        box._session = self._session(AsyncSession, policy, **options)
        return box

    def run(
        self,
        code: str,
        language: str = "python",
        *,
        policy: PolicyArgument = None,
        tools: Iterable[object] = (),
        tier: str | None = None,
        **run_options: Any,
    ) -> Result:
        """One run in a fresh sandbox, as `stockade.run`."""
        with self.sandbox(policy, tools=tools, tier=tier) as box:
            return box.run(code, language, **run_options)

    def close(self) -> None:
        """Ends all of its sandboxes."""
        with self._lock:
            self._is_closed, nodes, self._nodes = True, self._nodes, {}
        for node in nodes.values():
            if node.link is not None:
                node.link.close()
        if self._started_ray:
            self._started_ray = False
            ray.shutdown()

    def _session(
        self, kind: Callable[..., Any], policy: PolicyArgument, **options: Unpack[SessionOptions]
    ) -> Any:
        given = {"tools": (), "tier": None, "approve": None, "on_event": None, **options}
        return kind(policy, connect=self._place, **given)

    def _place(self, session: Session) -> Supervisor:
        with self._lock:
            node = min(self._live_nodes(), key=lambda node: (node.has_just_failed(), node.load()))
            node.sessions.add(session)
            return node.connect()

    def _live_nodes(self) -> list[_Node]:
        if self._is_closed:
            raise Closed("the pool is closed")
        if time.monotonic() > self._refreshed_at + _REFRESH_SECONDS or not self._nodes:
            self._nodes = {
                found["NodeID"]: self._nodes.get(found["NodeID"]) or _Node(found["NodeID"], cpus)
                for found in ray.nodes()  # type: ignore[no-untyped-call]
                if found["Alive"]
                and (cpus := found["Resources"].get("CPU", 0))
                and found["Resources"].get(self._resource or "CPU", 0)
            }
            self._refreshed_at = time.monotonic()
        if not self._nodes:
            wanted = f" and the resource {self._resource!r}" if self._resource else ""
            raise StockadeError(f"the Ray cluster has no live node with a CPU{wanted}")
        return list(self._nodes.values())

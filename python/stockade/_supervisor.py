"""A supervisor, here or elsewhere: starts it, sends it requests, and routes what it sends back."""

from __future__ import annotations

import _socket
import json
import os
import sys
import threading
from itertools import count

from ._errors import StockadeError, SupervisorLost, from_answer
from ._threads import log_failure
from ._wire import Wire, pack

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ._calls import Caller, Dispatcher
    from ._link import Link

    # The kind is "answer", "stdout" or "stderr" with their bytes, or "events" with a count.
    Post = Callable[[tuple[str, Any]], object]
    Server = tuple[str, str | None]  # Its URL, and a key.

_MAX_ROUTINES = 32


def executable() -> str:
    bundled = os.path.join(os.path.dirname(__file__), "_native", "bin", "stockade")
    return os.path.abspath(os.environ.get("STOCKADE_EXECUTABLE") or bundled)


def environment() -> dict[str, str]:
    """For the executable. Linux tiers show their guests the Python that STOCKADE_PYTHON names."""
    variables = dict(os.environ)
    # In a frozen program, sys.executable is the program itself.
    if not variables.get("STOCKADE_PYTHON") and sys.executable and not hasattr(sys, "frozen"):
        variables["STOCKADE_PYTHON"] = sys.executable
    return variables


def _raw_environment() -> Any:
    """Only for comparing. Decoding every variable would cost each new sandbox 0.1 ms."""
    return getattr(os.environ, "_data", os.environ)


class Request:
    """A request and, once it has come, its answer."""

    __slots__ = ("answer", "body", "caller", "dispatcher", "fields", "id", "post", "reply")
    post: Post
    reply: bytes

    def __init__(self, fields: str, body: bytes = b"") -> None:
        self.fields = fields
        self.body = body
        self.id = 0
        self.caller: Caller | None = None
        self.dispatcher: Dispatcher | None = None
        self.answer: dict[str, Any] = {}

    def end_calls(self) -> None:
        if self.dispatcher is not None and self.caller is not None:
            self.dispatcher.end(self.caller)


class Supervisor:
    def __init__(self, link: Link | None = None) -> None:
        self._link = link
        self._lost_as: type[StockadeError] = SupervisorLost
        self.lost: str | None = None
        self.listeners: dict[int, Callable[[bytes], None]] = {}
        # Descriptions whose sandboxes it opens and closes without being waited for.
        self.routines: set[bytes] = set()
        self.packets_heard = 0
        self.new_number = count(1).__next__
        self._pending: dict[int, Request] = {}
        self._variables = dict(_raw_environment())
        ours, theirs = _socket.socketpair()
        try:
            if link is None:
                self.pid = spawn(theirs.fileno())
                theirs.close()
            self.wire = Wire(ours)
            if link is not None:
                link.start(theirs, self.wire)
        except BaseException:
            ours.close()
            theirs.close()
            raise
        threading.Thread(target=self._read, name="stockade-reader", daemon=True).start()

    def send(self, request: Request, post: Post) -> None:
        """`post` is called on the reader thread, the last time with "answer"."""
        request.id = self.new_number()
        request.post = post
        packet = pack(f'{{"id":{request.id},{request.fields}}}', request.body, self.wire.max_body)
        # In this order: the reader first sets `lost`, and then answers all that are pending.
        self._pending[request.id] = request
        if self.lost is not None:
            self.forget(request)
            raise self._lost_as(self.lost)
        self.wire.send(packet)

    def send_and_forget(self, fields: str, *, from_finaliser: bool = False) -> None:
        if self.lost is None:
            send = self.wire.send_later if from_finaliser else self.wire.send
            send(pack(f'{{"id":{self.new_number()},{fields}}}'))

    def tell(self, fields: str, body: bytes = b"") -> bool:
        """Sends a request that gets no answer. Returns whether the socket took it at once."""
        return self.lost is None and self.wire.send(pack(f"{{{fields}}}", body))

    def note_routine(self, description: bytes) -> None:
        if self._link is None:  # A server may be busy, or refuse a tenant's next sandbox.
            if len(self.routines) >= _MAX_ROUTINES:
                self.routines.clear()
            self.routines.add(description)

    def is_awaited(self) -> bool:
        return bool(self._pending)

    def share_environment(self) -> None:
        """Policies find secrets, proxies and mirrors in variables, which can change."""
        if _raw_environment() != self._variables and self.lost is None:
            self._variables = dict(_raw_environment())
            body = json.dumps(environment(), ensure_ascii=False).encode(errors="replace")
            self.wire.send(pack(f'{{"id":{self.new_number()},"op":"environment"}}', body))

    def forget(self, request: Request) -> bool:
        """Returns whether the request was still unanswered."""
        request.end_calls()
        return self._pending.pop(request.id, None) is not None

    def check(self, request: Request) -> None:
        """Raises the error, if that is what the request was answered with."""
        if not request.answer:
            raise self._lost_as(self.lost)
        if "error" in request.answer:
            raise from_answer(request.answer["error"])

    def disown(self) -> None:
        self.lost = "this sandbox belongs to the parent process; make a new one after a fork"
        self.packets_heard += 1  # No inherited sandbox is then opened anew.
        self._pending.clear()
        self.wire.disown()
        if self._link is not None:
            self._link.disown()

    def _read(self) -> None:
        try:
            while True:
                self._route(*self.wire.receive())
        except (EOFError, OSError):
            pass
        except Exception:
            log_failure("reading from the supervisor")
        if self._link is None:
            self.lost = "the supervisor has ended, and its sandboxes with it; make a new sandbox"
        else:
            self._lost_as, self.lost = type(self._link.failure), str(self._link.failure)
        self.wire.close()
        for number in list(self._pending):
            self._answer(number, {}, b"")
        try:
            if self._link is None:
                os.waitpid(self.pid, 0)
        except ChildProcessError:
            return  # The application reaps its children itself.

    def _route(self, head: dict[str, Any], body: bytes) -> None:
        self.packets_heard += 1
        op = head.get("op")
        if op is None:
            self._answer(head["id"], head, body)
        elif op == "event":
            listener = self.listeners.get(head["sandbox"])
            if listener is not None:
                listener(body)
        elif (run := self._pending.get(head["run"])) is None:
            return  # Its caller was interrupted, and has cancelled it.
        elif op == "output":
            run.post((head["stream"], body))
        elif run.dispatcher is not None and run.caller is not None:
            run.dispatcher.dispatch(run.caller, head, body)

    def _answer(self, number: int, head: dict[str, Any], body: bytes) -> None:
        request = self._pending.pop(number, None)
        if request is not None:
            request.end_calls()
            request.answer, request.reply = head, body
            request.post(("answer", None))


def spawn(socket: int) -> int:
    path = executable()
    command = [path, "supervise"]
    actions = [(os.POSIX_SPAWN_DUP2, socket, 0), (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_RDWR, 0)]
    try:
        return os.posix_spawn(
            path, command, environment(), file_actions=actions, setsid=True, setsigmask=()
        )
    except OSError as error:
        raise StockadeError(
            f"cannot start {path}: {error.strerror}; install Stockade from a wheel, or set "
            "STOCKADE_EXECUTABLE to a built executable"
        ) from None


def _link_to(server: Server) -> Link:
    from ._server_link import ServerLink

    return ServerLink(*server)


class _Current:
    """This process's supervisor, and its link to each server. Each is made anew once it ends."""

    def __init__(self) -> None:
        self._supervisors: dict[Server | None, Supervisor] = {}
        self._lock = threading.RLock()
        # Holding the lock keeps a fork from copying a socket that is not yet recorded here.
        os.register_at_fork(
            before=lambda: self._lock.acquire(),
            after_in_parent=lambda: self._lock.release(),
            after_in_child=self._disown,
        )

    def get(self, server: Server | None = None) -> Supervisor:
        with self._lock:
            supervisor = self._supervisors.get(server)
            if supervisor is None or supervisor.lost is not None:
                supervisor = self._supervisors[server] = Supervisor(server and _link_to(server))
            if server is None:
                supervisor.share_environment()
            return supervisor

    def _disown(self) -> None:
        self._lock = threading.RLock()
        for supervisor in self._supervisors.values():
            supervisor.disown()


current_supervisor = _Current().get

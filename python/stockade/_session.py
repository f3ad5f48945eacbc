"""What Sandbox and AsyncSandbox share: a sandbox's place in the supervisor, and its requests."""

from __future__ import annotations

import codecs
import os
from collections.abc import Mapping
from contextvars import copy_context
from json.encoder import encode_basestring
from time import monotonic

from ._calls import Caller, Dispatcher
from ._errors import Closed, InvalidInput
from ._events import EventQueue, enclosing_queue
from ._native_values import encode_native
from ._policy import source_of
from ._supervisor import Request, current_supervisor
from ._tool import as_tools, describe_tools

TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from collections.abc import Callable, Iterable, Iterator
    from typing import Self

    from ._calls import Approver
    from ._events import OnEvent
    from ._policy import PolicyLike
    from ._supervisor import Post, Supervisor

    OnOutput = Callable[[str, str], object]
    Connect = Callable[["Session"], Supervisor]

_DYING_SECONDS = 1


class Session:
    """Only the sandbox's public objects hold it strongly. Dropping it closes the sandbox."""

    is_open = False
    _is_routine = False
    supervisor: Supervisor
    _parent: int | None = None

    def __init__(
        self,
        policy: PolicyLike,
        tools: Iterable[object],
        tier: str | None,
        approve: Approver | None,
        on_event: OnEvent | None,
        connect: Connect,
    ) -> None:
        self._connect = connect
        _check_callback("approve", approve)
        _check_callback("on_event", on_event)
        self._tools = as_tools(tools)
        self._approve = approve
        self._dispatcher: Dispatcher | None = None
        self._description = (
            f'{{"policy":{source_of(policy)},"tools":{describe_tools(self._tools)},'
            f'"tier":{"null" if tier is None else quote("tier", tier)}}}'
        ).encode()
        self.events = None if on_event is None else EventQueue(on_event)
        self.is_closed = False
        self.number = 0
        self._unconfirmed: list[tuple[int, float]] = []

    def __del__(self) -> None:
        self.discard(from_finaliser=True)

    def discard(self, *, from_finaliser: bool = False) -> None:
        """Closes the sandbox without waiting for that."""
        if self.is_open:
            self.is_open = False
            self.supervisor.listeners.pop(self.number, None)
            fields = f'"op":"close","sandbox":{self.number}'
            self.supervisor.send_and_forget(fields, from_finaliser=from_finaliser)

    def deliver_in_background(self) -> None:
        """Delivers the events that no caller is waiting for."""
        raise NotImplementedError

    def open_request(self) -> Request | None:
        """Returns None if there is nothing to wait for. `opened` must follow otherwise."""
        self.supervisor = supervisor = self._connect(self)
        self.number = supervisor.new_number()
        self.is_open = True
        if self._tools or self._approve is not None:  # An MCP server's tools may need approval.
            self._dispatcher = Dispatcher(supervisor.wire, self._tools, self._approve)
        if self.events is not None:
            supervisor.listeners[self.number] = _listener(self)
        fields = (
            f',"events":{"false" if self.events is None else "true"}'
            f',"approver":{"false" if self._approve is None else "true"}'
        )
        if self._parent is not None:
            return self.request("fork", f'{fields},"parent":{self._parent}')
        request = self.request("open", fields, self._description)
        self._is_routine = self.events is None and self._description in supervisor.routines
        if not self._is_routine:
            return request
        if not supervisor.tell(request.fields, request.body):
            return self.request("budgets")
        # Should it fail after all, each later request says why.
        self._unconfirmed = [(supervisor.packets_heard, monotonic())]
        return None

    def was_stillborn(self) -> bool:
        """After SupervisorLost: whether it was dying as this sandbox was opened, unawaited.

        Nothing has then reached the host, so the open and the request can be tried again, once.
        """
        try:
            heard, when = self._unconfirmed.pop()
        except IndexError:
            return False
        is_silent = heard == self.supervisor.packets_heard
        return is_silent and not self.is_closed and monotonic() - when < _DYING_SECONDS

    def readdress(self, request: Request) -> Request:
        """Makes a request that was for the sandbox's first number fit to be sent again."""
        op, _, *rest = request.fields.split(",", 2)
        request.fields = ",".join([op, f'"sandbox":{self.number}', *rest])
        if request.caller is not None:
            request.dispatcher = self._dispatcher
            request.caller = Caller(request.caller.context, request.caller.loop)
        return request

    def opened(self, request: Request) -> None:
        if request.answer.get("routine") and self._parent is None:
            self.supervisor.note_routine(self._description)

    def for_fork(self) -> Self:
        """The session of a fork of this sandbox, not yet open."""
        if self.is_closed:
            raise Closed("the sandbox is closed")
        supervisor = self.supervisor
        on_event = None if self.events is None else self.events.callback
        child = type(self)(None, self._tools, None, self._approve, on_event, lambda _: supervisor)
        child._parent = self.number
        return child

    def request(self, op: str, fields: str = "", body: bytes = b"") -> Request:
        if self.is_closed:
            raise Closed("the sandbox is closed")
        return Request(f'"op":"{op}","sandbox":{self.number}{fields}', body)

    def close_request(self) -> Request | None:
        """Returns None if there is nothing to wait for. `closed` must follow otherwise."""
        request = self.request("close") if self.is_open and not self.is_closed else None
        self.is_closed = True
        if request is None or not self._is_routine or self.supervisor.is_awaited():
            return request
        self.supervisor.tell(request.fields)
        self.closed()
        return None

    def closed(self) -> None:
        self.is_open = False
        self.supervisor.listeners.pop(self.number, None)

    def prompt_request(self, language: str) -> Request:
        return self.request("prompt", f',"language":{quote("language", language)}')

    def run_request(
        self,
        code: str,
        language: str,
        inputs: Mapping[str, object] | None,
        stdin: str | bytes | None,
        timeout: float | None,
        on_output: OnOutput | None,
        loop: AbstractEventLoop | None,
    ) -> Request:
        _check_callback("on_output", on_output)
        if not isinstance(code, str):
            raise TypeError(f"code must be a str, not {type(code).__name__}")
        # A lone surrogate is then reported like any other fault in the code.
        source = code.encode("utf-8", "surrogatepass")
        variables = b"" if inputs is None else _encode_inputs(inputs)
        request = self.request(
            "run",
            f',"language":{quote("language", language)}'
            f',"timeout":{"null" if timeout is None else _encode_timeout(timeout)}'
            f',"stream":{"false" if on_output is None else "true"}'
            f',"code_size":{len(source)},"inputs_size":{len(variables)}',
            source + variables + (b"" if stdin is None else as_bytes("stdin", stdin)),
        )
        if self._dispatcher is not None:
            context = copy_context()
            if self.events is not None:
                context.run(enclosing_queue.set, self.events)
            request.dispatcher, request.caller = self._dispatcher, Caller(context, loop)
        return request

    def watch_events(self, post: Post) -> EventQueue | None:
        """Returns the queue if this caller is to deliver from it."""
        if self.events is None or enclosing_queue.get() is self.events:
            return None
        self.events.waiters.append(post)
        return self.events

    def abandon(self, request: Request) -> None:
        """The caller has stopped waiting. A run must not go on without it."""
        if self.supervisor.forget(request) and request.fields.startswith('"op":"run"'):
            self.supervisor.send_and_forget(
                f'"op":"cancel","sandbox":{self.number},"run":{request.id}'
            )
        if self.events is not None:
            self.deliver_in_background()


def connect_to(url: str | None, api_key: str | None) -> Connect:
    """To that server, or without one to this process's own supervisor."""
    if url is None:
        if api_key is not None:
            raise InvalidInput("api_key is for a server: pass url too")
        return _connect_here
    if not isinstance(url, str) or not isinstance(api_key, str | None):
        raise TypeError("url and api_key must be str")
    server = (url, os.environ.get("STOCKADE_API_KEY") if api_key is None else api_key)
    return lambda _session: current_supervisor(server)


def _connect_here(_session: Session) -> Supervisor:
    return current_supervisor()


class OutputDecoder:
    """Turns a run's output into text, keeping characters whole across writes."""

    def __init__(self) -> None:
        new_decoder = codecs.getincrementaldecoder("utf-8")
        self._decoders = {"stdout": new_decoder("replace"), "stderr": new_decoder("replace")}

    def feed(self, kind: str, data: bytes) -> Iterator[tuple[str, str]]:
        """Yields (stream, text). The kind "answer" ends both streams."""
        final = kind == "answer"
        for stream in self._decoders if final else (kind,):
            if text := self._decoders[stream].decode(b"" if final else data, final):
                yield stream, text


def as_bytes(name: str, data: str | bytes | bytearray | memoryview) -> bytes:
    if isinstance(data, str):
        try:
            return data.encode()
        except UnicodeEncodeError as error:
            raise InvalidInput(f"{name} has a lone surrogate at index {error.start}") from None
    if isinstance(data, bytes | bytearray | memoryview):
        return bytes(data)
    raise TypeError(f"{name} must be text or bytes, not {type(data).__name__}")


def quote(name: str, text: str) -> str:
    """Returns a JSON string that the supervisor is sure to parse."""
    if not isinstance(text, str):
        raise TypeError(f"{name} must be a str, not {type(text).__name__}")
    if not text.isascii():
        as_bytes(name, text)
    return encode_basestring(text)


def _check_callback(name: str, callback: object) -> None:
    if callback is not None and not callable(callback):
        raise TypeError(f"{name} must be callable, not {type(callback).__name__}")


def _encode_timeout(timeout: float) -> str:
    if isinstance(timeout, bool) or not isinstance(timeout, int | float):
        raise TypeError(f"timeout must be a number of seconds, not {type(timeout).__name__}")
    if not 0 < timeout < 1e300:
        raise InvalidInput("timeout must be a finite number of seconds above 0")
    return repr(float(timeout))


def _encode_inputs(inputs: Mapping[str, object]) -> bytes:
    if not isinstance(inputs, Mapping):
        raise TypeError(f"inputs must be a dict, not {type(inputs).__name__}")
    members = []
    for name, value in inputs.items():
        key = quote("the name of an input", name)
        if name == "$type":
            raise InvalidInput("an input cannot be named $type")
        try:
            members.append(f"{key}:{encode_native(value)}")
        except (TypeError, ValueError) as error:
            raise InvalidInput(f"input {name!r}: {error}") from None
    return f"{{{','.join(members)}}}".encode()


def _listener(session: Session) -> Callable[[bytes], None]:
    import weakref

    reference = weakref.ref(session)

    def listen(record: bytes) -> None:
        alive = reference()
        if alive is None or alive.events is None:
            return
        if not alive.events.add(record):
            alive.deliver_in_background()
        if alive.events.is_overfull:  # No record may be dropped, so their source must stop.
            alive.supervisor.send_and_forget(f'"op":"cancel","sandbox":{alive.number}')

    return listen

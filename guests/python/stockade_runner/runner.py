"""Serves runs: takes the code, executes it in `__main__`, cleans up and reports."""

from __future__ import annotations

import builtins
import os
import sys

from . import host, imports, interrupts, lazy, sources, streams, tools
from .compiler import compile_steps
from .interrupts import interruptible
from .protocol import (
    DONE,
    FOR_EVER,
    INTERRUPTED,
    MAX_MESSAGE,
    PACK,
    RUN,
    SETUP,
    TOO_LARGE,
    UNPACK,
    WARM,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any, NoReturn

_COROUTINE_FLAG = 0x80
# The runner needs this much to report an error.
_MIN_RECURSION_LIMIT = 100
_PLAIN_TYPES = frozenset((bool, bytes, dict, float, int, list, set, str, tuple))

_globals = vars(sys.modules["__main__"])
# What the tier and the policy have set, as opposed to the code.
_given_variables: dict[str, str] = {}


def install() -> None:
    """Call once, before the first run. A snapshot may be taken after it."""
    vars(builtins).update(
        Denied=tools.Denied,
        ToolError=tools.ToolError,
        display=display,
        get_tool_info=tools.get_tool_info,
        list_tools=tools.list_tools,
    )
    os._exit = _exit_run
    _given_variables.update(os.environ)
    imports.install()
    imports.when_imported("linecache", lambda _: sources.restore_line_cache())
    imports.when_imported("asyncio", lambda _: lazy.loops)
    interrupts.reset()
    streams.restore()


def display(*objects: object, **_options: object) -> None:
    """Adds each object to the result's displays, as an image or a table, or else prints it."""
    for item in objects:
        lazy.displays.display(item)


def _exit_run(status: int) -> NoReturn:
    request = SystemExit(status)
    host.exit_if_child(request)
    raise request


def serve() -> None:
    """Serves one Run, Pack, Unpack or Warm."""
    while True:
        kind, _, head, body = host.receive(FOR_EVER)
        if kind == SETUP:
            _set_up(head, body)
        elif kind in (RUN, PACK, UNPACK, WARM):
            head, body = run(kind, head, body)
            break
        elif kind == INTERRUPTED:
            head, body = _describe(KeyboardInterrupt()), b""
            break
    if not host.send(DONE, 0, head, body):
        error = ValueError(f"the value is larger than {MAX_MESSAGE}: write it to a file instead")
        host.send(DONE, 0, _describe(error), b"")


def _set_up(head: bytes, descriptions: bytes) -> None:
    setup = lazy.codec.parse(head.decode())
    if variables := setup.get("variables"):
        os.environ.update(variables)
        _given_variables.update(variables)
        if "TZ" in variables:
            host.tzset()
    tools.install(setup.get("tools", []), descriptions, _globals)


def _describe(error: BaseException) -> bytes:
    try:
        return lazy.report.describe(error)
    except Exception:
        # The code may have used up the descriptors or the memory that an import needs.
        texts = (type(error).__name__, error.strerror if isinstance(error, OSError) else "")
        kind, message = ("".join(c for c in str(t) if c.isalnum() or c == " ") for t in texts)
        return f'{{"error":{{"type":"{kind}","message":"{message}","traceback":""}}}}'.encode()


def run(kind: int, head: bytes, body: bytes) -> tuple[bytes, bytes]:
    """Returns the head and the body of the run's Done message."""
    failure = None
    value = b""
    try:
        if kind == RUN:
            value = interruptible(_execute, head, body)
        elif kind == WARM:
            value = interruptible(host.warm_up)
        else:
            value = interruptible(_carry, kind, head.decode(), body == b"fork")
    except BaseException as error:
        failure = error
    host.unlock_reserve()
    host.exit_if_child(failure)
    if sys.getrecursionlimit() < _MIN_RECURSION_LIMIT:
        sys.setrecursionlimit(_MIN_RECURSION_LIMIT)
    _clean_up(failure is None)
    head = b""
    if failure is not None:
        head = _describe(failure)
        interrupts.reset()
    sources.release()
    if isinstance(failure, MemoryError):
        # The failed code's frames hold what filled the memory, perhaps in cycles.
        failure = None
        imports.import_safely("gc").collect()
    return head, value


def _carry(kind: int, path: str, is_fork: bool) -> bytes:
    if kind == PACK:
        return lazy.codec.encode_result(lazy.moves.pack(path, _given_variables))
    left = lazy.moves.unpack(path) if path else []
    if is_fork:
        lazy.randomness.renew()
    return lazy.codec.encode_result(left) if left else b""


def _execute(inputs: bytes, code: bytes) -> bytes:
    if inputs == TOO_LARGE:
        raise MemoryError("the code and its inputs do not fit in the sandbox's memory")
    text = code.decode()
    steps = compile_steps(text, sources.add(text))
    awaits = False
    for step in steps:
        sources.note_compiled(step)
        if step.co_flags & _COROUTINE_FLAG:
            awaits = True
    if inputs:
        _globals.update(lazy.codec.decode(inputs, strict=True))
    if awaits:
        value = lazy.loops.run(_evaluate_awaiting(steps))
    else:
        host.lock_reserve()
        for step in steps:
            value = eval(step, _globals)
        host.unlock_reserve()
    return b"" if value is None else _present(value)


def _present(value: Any) -> bytes:
    if type(value) is int and value.bit_length() <= 53:
        return b"%d" % value
    if type(value) not in _PLAIN_TYPES:
        if lazy.has_loaded("calls") and type(value) is lazy.calls.ToolCall:
            value = value.wait()
            return b"" if value is None else lazy.codec.encode_result(value)
        lazy.displays.show(value)
    return lazy.codec.encode_result(value)


async def _evaluate_awaiting(steps: list[CodeType]) -> Any:
    host.lock_reserve()
    try:
        for step in steps:
            value = eval(step, _globals)
            if step.co_flags & _COROUTINE_FLAG:
                value = await value
        return value
    finally:
        host.unlock_reserve()


def _clean_up(succeeded: bool) -> None:
    interrupted = interrupts.reset()
    try:
        interruptible(_wind_down, succeeded)
    except BaseException:
        interrupted = True
    interrupted = interrupts.reset() or interrupted
    if lazy.has_loaded("loops"):
        lazy.loops.clean_up(interrupted)
    if interrupted:
        imports.allow_resuming()
    host.end_run(interrupted)
    if lazy.has_loaded("calls"):
        lazy.calls.abandon()
    streams.restore()


def _wind_down(succeeded: bool) -> None:
    """The part of the clean-up that may run the user's code, or wait."""
    streams.flush()
    if lazy.has_loaded("loops"):
        lazy.loops.cancel_tasks()
    if succeeded and lazy.has_loaded("calls"):
        lazy.calls.finish_unawaited()
    if "matplotlib.pyplot" in sys.modules:
        lazy.displays.close_figures(show=succeeded)
